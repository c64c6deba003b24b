import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { afterAll, describe, expect, test } from "vitest";
import { sendRange } from "../shared/storage/testing/web-server.ts";
import { run, scratchFolder } from "../testing/processes.ts";
import { startCluster } from "./support/cluster.ts";
import { trawl } from "./support/trawl.ts";

const CSV = "id,city\n1,Oslo\n2,Köln\n";
const LINES = ['{"id":1,"city":"Oslo"}', '{"id":2,"city":"Köln"}'];

async function linesOf(args: string[], options = {}): Promise<string[]> {
  const { status, stdout, stderr } = await trawl([...args, "--format", "jsonl"], options);
  expect(status, stderr).toBe(0);
  return stdout.toString().trim().split("\n").sort();
}

describe("standard input", () => {
  test("carries one scan's Arrow into a query, and leaves no file behind", async () => {
    const env = { TMPDIR: scratchFolder() };
    const { stdout: input } = await trawl(["scan", "-", "--format", "arrow"], { input: CSV, env });
    expect(await linesOf(["sql", "SELECT a.* FROM '-' a JOIN t USING (id)", "--table", "t=-"], { input, env })).toEqual(
      LINES,
    );
    expect(readdirSync(env.TMPDIR)).toEqual([]);
  });

  test("is loaded, in the format and compression that its bytes show", async () => {
    const target = join(scratchFolder(), "towns");
    expect(await trawl(["load", "-", target], { input: gzipSync(`[${LINES}]`) })).toMatchObject({ status: 0 });
    expect(await linesOf(["scan", target])).toEqual(LINES);
  });

  test("is refused for a cluster", async () => {
    const { status, stderr } = await trawl(["scan", "-", "--coordinator", "127.0.0.1:1"]);
    expect([status, stderr]).toEqual([2, expect.stringContaining("cannot read standard input")]);
  });
});

describe("https", async () => {
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(scratchFolder(), name));
  const subject = ["-subj", "/CN=files", "-addext", "subjectAltName=IP:127.0.0.1"];
  await run("openssl", ["req", "-x509", "-newkey", "ed25519", "-nodes", ...subject, "-keyout", key, "-out", cert]);
  const server = createServer({ cert: readFileSync(cert), key: readFileSync(key) }, (request, response) =>
    sendRange(request, response, Buffer.from(CSV)),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  afterAll(() => server.close().closeAllConnections());
  const origin = `https://127.0.0.1:${server.address().port}`;
  const env = { NODE_EXTRA_CA_CERTS: cert };

  test("needs a certificate that is trusted", async () => {
    const url = `${origin}/towns.csv?token=a/b`;
    expect(await linesOf(["scan", url], { env })).toEqual(LINES);
    expect((await trawl(["scan", url])).stderr).toMatch(/TLS failed.*NODE_EXTRA_CA_CERTS/);
  });

  test("is read by a cluster within its allow list", async () => {
    const cluster = await startCluster({ workers: 1, env, coordinatorFlags: ["--allow", `${origin}/open`] });
    try {
      const remote = ["--coordinator", cluster.address];
      const urls = [1, 2].map((day) => `${origin}/open/day=${day}/towns.csv`);
      expect(await linesOf(["scan", ...urls, "--where", "id = day", ...remote])).toEqual(
        LINES.map((line, i) => line.replace("}", `,"day":${i + 1}}`)),
      );
      expect((await trawl(["scan", `${origin}/closed/towns.csv`, ...remote])).stderr).toContain("is not allowed");
    } finally {
      await cluster.stop();
    }
  });
});
