import type { RequestListener } from "node:http";
import { afterAll, beforeEach, expect, test } from "vitest";
import { openStorage, openStorageWithWeb } from "../open-storage.ts";
import { serveOnLoopback } from "../testing/http-server.ts";
import { sendRange } from "../testing/web-server.ts";
import { resolveFileLocation } from "../uri.ts";

const BYTES = Buffer.from(Array.from({ length: 3000 }, (_, i) => i % 251));
const serveFile: RequestListener = (request, response) => sendRange(request, response, BYTES);
let answer: RequestListener;
let asked: string[];
const server = await serveOnLoopback((request, response) => {
  asked.push(request.url);
  answer(request, response);
});
const origin = `http://127.0.0.1:${server.port}`;
const { signal } = new AbortController();

afterAll(() => server.stop());
beforeEach(() => {
  [answer, asked] = [serveFile, []];
});

/** `next` answers once the file has been listed. */
async function readMiddle(path: string, { allow, next }: { allow?: string[]; next?: RequestListener } = {}) {
  const storage = openStorageWithWeb({ options: {}, allow, signal });
  const input = storage.open(await storage.stat(resolveFileLocation(origin + path, {}).uri));
  answer = next ?? answer;
  return Buffer.from(await input.read(1000, 500).finally(() => input.close()));
}
const MIDDLE = BYTES.subarray(1000, 1500);

test("a range comes whole through a busy server, a broken reply and short ones", async () => {
  const faults: RequestListener[] = [
    (_, response) => response.writeHead(429, { "retry-after": "0" }).end(),
    (request, response) => {
      response.end = (part) => response.write(part.subarray(0, 7), () => response.destroy());
      serveFile(request, response);
    },
    (request, response) => sendRange(request, response, BYTES, 100),
  ];
  const next: RequestListener = (...exchange) => (faults.shift() ?? serveFile)(...exchange);
  expect(await readMiddle("/a?sig=1", { next })).toEqual(MIDDLE);
  expect(asked).toEqual(Array(5).fill("/a?sig=1"));
});

test("a server without ranges serves a small file, as long as it stays the same", async () => {
  answer = (_, response) => response.end(BYTES);
  expect(await readMiddle("/a")).toEqual(MIDDLE);
  const next: RequestListener = (_, response) => response.end(BYTES.toReversed());
  await expect(readMiddle("/a", { next })).rejects.toMatchObject({ code: "SOURCE_CHANGED" });
});

test.each<[string, RequestListener]>([
  ["replaced", (request, response) => sendRange(request, response, BYTES.toReversed())],
  ["removed", (_, response) => response.writeHead(404).end()],
])("a file that is %s after it was listed fails the read", async (_, next) => {
  await expect(readMiddle("/a", { next })).rejects.toMatchObject({ code: "SOURCE_CHANGED" });
});

test.each<[RegExp, RequestListener]>([
  [/No file at .*HTTP 404/, (_, response) => response.writeHead(404).end()],
  [/denied.*option s3.endpoint=http/, (_, response) => response.writeHead(403, { "x-amz-request-id": "1" }).end()],
  [/is a web page/, (_, response) => response.end("\n<!DOCTYPE html>")],
  [/sends no ranges/, (_, response) => response.writeHead(200, { "content-length": 2 ** 30 }).flushHeaders()],
  [/redirects more than 10 times/, (_, response) => response.writeHead(302, { location: "/a" }).end()],
  [/Cannot read .*HTTP 503/, (_, response) => response.writeHead(503).end()],
])("the refusal %s names its cause and no secret", async (cause, handler) => {
  answer = handler;
  const { message } = await readMiddle("/a?code=hunter2").catch((error) => error);
  expect(message).toMatch(cause);
  expect(message).not.toContain("hunter2");
});

test.each([
  ["/open/a", ["/open"]],
  ["/open/a", ["/open/a"]],
  ["/a", [""]],
  ["/a", ["/*", "s3://bucket"]],
])("%s is allowed by %j", async (path, entries) => {
  const allow = entries.map((entry) => (entry.startsWith("s3") ? entry : origin + entry));
  expect(await readMiddle(path, { allow })).toEqual(MIDDLE);
});

test.each([
  "/open-too/a",
  "/open/../a",
  "/open/%2e%2e/a",
  "/open/..%2fa",
  "/open/..;/a",
  "/open/%252e%252e/a",
  "/a?/open/",
])("%s is outside the allow list, and is never requested", async (path) => {
  const allow = [`${origin}/open`, origin, "s3://bucket"];
  await expect(readMiddle(path, { allow })).rejects.toMatchObject({ code: "NOT_ALLOWED" });
  expect(asked).toEqual([]);
});

test("a redirect is followed only within the allow list", async () => {
  answer = (request, response) =>
    request.url === "/open/a"
      ? response.writeHead(307, { location: "../other/b" }).end()
      : serveFile(request, response);
  await expect(readMiddle("/open/a", { allow: [`${origin}/open`] })).rejects.toMatchObject({ code: "NOT_ALLOWED" });
  expect(asked).toEqual(["/open/a"]);
  expect(await readMiddle("/open/a", { allow: [`${origin}/open`, `${origin}/other`] })).toEqual(MIDDLE);
});

test("the storage of tables reaches no web server", async () => {
  await expect(openStorage({ options: {}, signal }).stat(`${origin}/a`)).rejects.toMatchObject({ code: "UNSUPPORTED" });
  expect(asked).toEqual([]);
});

test("a URL on the S3 endpoint is an object, unless it is presigned", () => {
  const uriOf = (path: string) => resolveFileLocation(origin + path, { "s3.endpoint": origin }).uri;
  expect([uriOf("/b/k"), uriOf("/b/k?X-Amz-Signature=1")]).toEqual(["s3://b/k", `${origin}/b/k?X-Amz-Signature=1`]);
});
