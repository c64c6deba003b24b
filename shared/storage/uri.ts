import { join, resolve } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import { TrawlError } from "../runtime/errors.ts";
import type { Options } from "../runtime/options.ts";
import { refuseMistypedUrl } from "./mistyped-url.ts";
import { isDirectoryBucket } from "./s3/express.ts";
import { isS3Url, type Location, parseS3Uri, resolveOssPath, resolveS3Path, resolveS3Url } from "./s3/location.ts";
import { isWeb, normalizeUrl } from "./web/url.ts";

/** A user's path or URL as a storage URI. Glob characters pass through. */
export function resolveLocation(text: string, options: Options): Location {
  const [, typed, rest] = /^([a-z][a-z0-9+.-]*):\/\/(.*)$/is.exec(text) ?? [];
  if (typed === undefined) {
    const path = text.replace(/^file:(?=\/)/i, "");
    refuseMistypedUrl(path);
    return { uri: resolve(path), options };
  }
  const scheme = typed.toLowerCase();
  if (/^s3[an]?$/.test(scheme)) return resolveS3Path(rest, options);
  if (scheme === "oss") return resolveOssPath(rest, options);
  if (/^https?$/.test(scheme)) return resolveS3Url(scheme, rest, options);
  if (scheme === "file" && /^(localhost)?\//.test(rest)) {
    return { uri: resolve(percentDecode(rest.slice(rest.indexOf("/")))), options };
  }
  throw new TrawlError(
    "INVALID_REQUEST",
    scheme === "file"
      ? "A file: URL needs an absolute path, as in file:///data/events."
      : `The scheme ${scheme}:// is not supported. Files are read from local paths, https:// and s3://BUCKET/KEY; ` +
          "for another store that speaks S3, add the option s3.endpoint=URL.",
  );
}

/** For the files that a user names, which may also be on a web server. */
export function resolveFileLocation(text: string, options: Options): Location {
  return isWeb(text) && !isS3Url(text, options) ? { uri: normalizeUrl(text), options } : resolveLocation(text, options);
}

/** Several such files or folders that one storage is to read, and the options for it. */
export function resolveLocations(texts: readonly string[], given: Options): { uris: string[]; options: Options } {
  let options = given;
  const uris = texts.map((text) => {
    const location = resolveFileLocation(text, options);
    const isExpress = isS3(location.uri) && isDirectoryBucket(parseS3Uri(location.uri).bucket);
    if (isExpress && texts.length > 1 && given["s3.region"] === undefined) {
      throw new TrawlError("INVALID_REQUEST", "Several paths with S3 Express need one region, stated as s3.region.");
    }
    options = location.options;
    return location.uri;
  });
  return { uris, options };
}

export function isS3(uri: string): boolean {
  return uri.startsWith("s3://");
}

export function isRemote(uri: string): boolean {
  return isS3(uri) || isWeb(uri);
}

/** S3 keys are literal text, so only a local path has its `..` resolved. */
export function joinUri(folder: string, ...names: string[]): string {
  return isS3(folder) ? [folder, ...names].join("/") : join(folder, ...names);
}

export function baseName(uri: string): string {
  return uri.slice(uri.lastIndexOf("/") + 1);
}

/** Undefined for a bucket, for a host and for the root of the disk. */
export function parentOf(uri: string): string | undefined {
  const slash = uri.lastIndexOf("/");
  if (isRemote(uri)) return slash < uri.indexOf("//") + 2 ? undefined : uri.slice(0, slash);
  return slash < 0 || uri === "/" ? undefined : uri.slice(0, slash) || "/";
}

/** The folder and all that it is in, innermost first. */
export function folderAndAbove(folder: string): string[] {
  const folders: string[] = [];
  for (let next: string | undefined = folder; next !== undefined; next = parentOf(next)) folders.push(next);
  return folders;
}

/** The order of the UTF-8 bytes, which `<` does not give: it puts U+1F600 before U+FF5E. */
export function compareUtf8(a: string, b: string): number {
  const shared = Math.min(a.length, b.length);
  let at = 0;
  while (at < shared && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  return at === shared ? a.length - b.length : (a.codePointAt(at) as number) - (b.codePointAt(at) as number);
}
