import { invalidRequest } from "../../runtime/errors.ts";
import type { Options } from "../../runtime/options.ts";
import { checkDirectoryBucket, isDirectoryBucket, isExpressHost, parseObjectHost, withUrlRegion } from "./express.ts";
import { parseSettings } from "./settings.ts";

const AWS_HOST = /^(?:(.+)\.)?s3(?:[.-]([a-z]{2}(?:-[a-z]+)+-\d+))?\.amazonaws\.com(?:\.cn)?$/;

export interface Location {
  /** As `FileInfo.uri`, without a final slash. */
  readonly uri: string;
  /** The given options and those that the text implies. Every storage that reads `uri`, on workers too, needs them. */
  readonly options: Options;
}

export interface ObjectName {
  readonly bucket: string;
  readonly key: string;
}

/** Not by `URL`, which resolves `..` and cuts at `?` and `#`: all of these can be text of a key. */
export function parseS3Uri(uri: string): ObjectName {
  const [, bucket, key = ""] = /^s3:\/\/([a-z0-9][\w.-]{0,254})(?:\/(.*))?$/is.exec(uri) ?? [];
  if (bucket !== undefined) return { bucket, key };
  // The text is not quoted, since it may hold a password.
  throw invalidRequest("An S3 path is s3://BUCKET/KEY, with no glob, port or password in the name of the bucket.");
}

/** `path` is a bucket and a literal key. */
export function resolveS3Path(path: string, options: Options): Location {
  const uri = `s3://${path.replace(/\/$/, "")}`;
  const { bucket } = parseS3Uri(uri);
  if (!isDirectoryBucket(bucket)) return { uri, options };
  // Pinned, since a worker's environment may name another region.
  return { uri, options: { ...options, "s3.region": checkDirectoryBucket(bucket, options) } };
}

/** Without an endpoint, the request would go to a bucket of the same name on AWS. */
export function resolveOssPath(path: string, options: Options): Location {
  if (parseSettings(options).endpoint !== undefined) return resolveS3Path(path, options);
  throw invalidRequest("oss:// is reached through its S3-compatible endpoint. Give that as the option s3.endpoint.");
}

/** Whether a URL is on AWS or on the configured endpoint, and needs our credentials since it has no signature of its own. */
export function isS3Url(url: string, options: Options): boolean {
  const [, scheme, host] = /^(\w+:\/\/)([^/?#]*)/.exec(url.toLowerCase()) ?? [];
  if (/\?(.*&)?(x-amz-)?signature=/i.test(url)) return false;
  const { endpoint } = parseSettings(options);
  const isOnEndpoint = endpoint?.startsWith(scheme) && `.${host}`.endsWith(`.${endpoint.slice(scheme.length)}`);
  return isOnEndpoint || isExpressHost(host) || (AWS_HOST.test(host) && endpoint === undefined);
}

/** An object's URL on AWS or on the configured endpoint. No other host is ever sent credentials. */
export function resolveS3Url(scheme: string, rest: string, options: Options): Location {
  const host = rest.split("/", 1)[0].toLowerCase();
  if (host.includes("@") || /[?#]/.test(host) || /\?(.*&)?(x-amz-[\w-]+|signature|versionid)=/i.test(rest)) {
    throw invalidRequest("A URL with a password, a signature or a version is not read. Use s3://.");
  }
  const path = decodePath(rest.slice(host.length));
  if (isExpressHost(host)) {
    const named = parseObjectHost(scheme, host, options);
    return resolveS3Path(named.bucket + path, named.options);
  }
  const { endpoint } = parseSettings(options);
  const aws = AWS_HOST.exec(host);
  const isOnEndpoint = `${scheme}://${host}` === endpoint;
  const onEndpoint = endpoint?.startsWith(`${scheme}://`) && `.${endpoint.slice(scheme.length + 3)}`;
  let bucketAndKey: string;
  if (isOnEndpoint) bucketAndKey = path.slice(1);
  else if (onEndpoint && host.endsWith(onEndpoint)) bucketAndKey = host.slice(0, -onEndpoint.length) + path;
  else if (aws !== null && endpoint === undefined) bucketAndKey = aws[1] === undefined ? path.slice(1) : aws[1] + path;
  else {
    throw invalidRequest(
      `${scheme}://${host} is not the S3 endpoint in use, and only the files of a scan may be on a web server. ` +
        `For an S3 store, give s3://BUCKET/KEY and the option s3.endpoint=${scheme}://${host}.`,
    );
  }
  if (isDirectoryBucket(bucketAndKey.split("/", 1)[0])) parseObjectHost(scheme, host, options);
  return resolveS3Path(bucketAndKey, aws?.[2] === undefined ? options : withUrlRegion(aws[2], options));
}

function decodePath(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    throw invalidRequest("The URL has a % that starts no escape. Write it as %25, or use s3://.");
  }
}
