import { realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import { TrawlError } from "../runtime/errors.ts";
import type { Options } from "../runtime/options.ts";
import { parseEndpoint } from "./s3/settings.ts";
import { isS3 } from "./uri.ts";
import { isWeb, withoutQuery } from "./web/url.ts";

/** Bounds what a request reaches. Entries are local folders, `s3://` prefixes and `http(s)://` S3 endpoints or web folders. */
export class AllowList {
  private readonly prefixes: string[] = [];
  private readonly endpoints: string[] = [];

  constructor(entries: readonly string[]) {
    for (const entry of entries) {
      const text = entry.replace(/^(paimon|ticdc):/, "").replace(/^file:(\/\/)?(?=\/)/, "");
      if (/^https?:\/\//i.test(text)) this.endpoints.push(parseEndpoint(text));
      else if (/^(s3[an]?|oss):\/\//.test(text)) this.prefixes.push(asFolder(text.replace(/^[^:]+/, "s3")));
      // Other schemes are other connectors'.
      else if (text !== "" && !text.includes("://")) this.prefixes.push(asFolder(realPath(resolve(text))));
    }
  }

  /** The message is the same whether or not anything is there, and does not say where a link leads. */
  check(uri: string, options: Options): void {
    if (isWeb(uri)) this.checkUrl(withoutQuery(uri));
    else this.checkPath(uri, options);
  }

  private checkPath(uri: string, options: Options): void {
    if (isS3(uri)) this.checkEndpoint(options["s3.endpoint"]);
    // S3 takes `..` in a key literally, but a proxy or another store may not.
    const climbs = isS3(uri) && uri.split(/[/\\]/).includes("..");
    const target = asFolder(isS3(uri) ? uri : realPath(uri));
    if (climbs || !this.prefixes.some((prefix) => target.startsWith(prefix))) throw notAllowed(uri);
  }

  private checkUrl(url: string): void {
    // Beside `s3://` prefixes a bare host is their endpoint, whose other buckets must stay out of reach even if public.
    const hasBuckets = this.prefixes.some(isS3);
    const folders = this.endpoints.filter((entry) => !hasBuckets || new URL(entry).pathname !== "/");
    // A server may decode the path, or drop what follows a semicolon, before it resolves `..`.
    const climbs = /(^|[/\\])\.\.([/\\;]|$)|%(2e|2f|5c)/i.test(percentDecode(url));
    if (climbs || !folders.some((entry) => asFolder(url).startsWith(asFolder(entry.replace(/\/\*$/, "")))))
      throw notAllowed(url);
  }

  /** Otherwise a request could have the server call any host, signed with the server's own credentials. */
  private checkEndpoint(chosen: string | undefined): void {
    const endpoint = chosen === undefined ? undefined : parseEndpoint(chosen);
    if (endpoint !== undefined && !this.endpoints.includes(endpoint)) throw notAllowed(`The S3 endpoint ${endpoint}`);
  }
}

function asFolder(uri: string): string {
  return uri.endsWith("/") ? uri : `${uri}/`;
}

/** With every link and `..` resolved, as far as the path exists. */
export function realPath(path: string): string {
  const missing: string[] = [];
  for (let known = path; ; known = dirname(known)) {
    try {
      return join(realpathSync.native(known), missing.reverse().join("/"));
    } catch {
      if (known === dirname(known)) throw notAllowed(path);
      missing.push(basename(known));
    }
  }
}

export function notAllowed(what: string): TrawlError {
  return new TrawlError(
    "NOT_ALLOWED",
    `${what} is not allowed on this server. Its operator can add it with --allow, or to a user's "allow".`,
  );
}
