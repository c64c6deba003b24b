import { invalidRequest } from "../../runtime/errors.ts";

export function isWeb(uri: string): boolean {
  return /^https?:\/\//i.test(uri);
}

/** The one spelling that is checked against the allow list and then requested. Its errors quote nothing, since a URL may hold a secret. */
export function normalizeUrl(text: string, base?: string): string {
  const url = URL.canParse(text, base) ? new URL(text, base) : undefined;
  if (url === undefined || !isWeb(url.href)) throw invalidRequest("A URL is malformed. Write it as https://HOST/PATH.");
  if (url.username + url.password !== "") {
    throw invalidRequest(
      "A URL with a password is not read. Download the file, or pipe it in: - stands for standard input.",
    );
  }
  url.hash = "";
  return url.href;
}

/** What has a file's extension. Any other URI has no query, so a `?` is a part of its name. */
export function withoutQuery(uri: string): string {
  return isWeb(uri) ? uri.split("?", 1)[0] : uri;
}
