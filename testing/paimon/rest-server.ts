import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { ROOT } from "../../scripts/tools.ts";
import { acceptsConnections, Daemon, freePort, scratchFolder } from "../processes.ts";
import { compileJava, javaCommand, LEAN_JVM } from "./jvm.ts";

const PROJECT = join(ROOT, "testing/paimon/rest-server");
const WAREHOUSE = "lake";
const TOKEN = "open-sesame";

interface CatalogRequest {
  readonly method: string;
  /** With its query, such as `/v1/paimon/databases/oracle/tables/t/snapshot`. */
  readonly path: string;
  readonly body: string;
}

interface CatalogReply {
  readonly status: number;
  readonly headers?: Record<string, string>;
  readonly body?: string;
}

export interface RestServer {
  /** A table that the catalog manages is at `DATABASE.db/TABLE` in this folder. */
  readonly folder: string;
  /** The options that reach the catalog, for trawl and for Java. */
  readonly options: Record<string, string>;
  /** The same as `-o` arguments. */
  readonly flags: string[];
  /** All that have come, in order. */
  readonly requests: CatalogRequest[];
  /** A test may set this to refuse a request, or to change or lose its reply. `forward` asks the real server. */
  intercept?: (request: CatalogRequest, forward: () => Promise<CatalogReply>) => Promise<CatalogReply> | CatalogReply;
  /** Sets the storage credentials that the catalog hands out for `DATABASE.TABLE`. */
  vend(table: string, token: Record<string, string>, expiresAtMillis: number): Promise<void>;
  stop(): Promise<void>;
}

/** Paimon's own reference REST catalog, with no databases, behind a proxy on loopback. */
export async function startRestServer(): Promise<RestServer> {
  const classpath = compileJava([join(PROJECT, "Serve.java")], join(PROJECT, "pom.xml"));
  const folder = scratchFolder();
  const port = await freePort();
  const java = new Daemon(javaCommand(), [...LEAN_JVM, "-cp", classpath, "Serve", folder, WAREHOUSE, TOKEN, `${port}`]);
  await java.until("the REST catalog listens", () => acceptsConnections(port));

  const ask = async ({ method, path, body }: CatalogRequest, authorization = ""): Promise<CatalogReply> => {
    const headers = { authorization, "content-type": "application/json" };
    const reply = await fetch(`http://127.0.0.1:${port}${path}`, { method, headers, body: body || undefined });
    return { status: reply.status, body: await reply.text() };
  };
  const proxy = createServer(async (incoming, response) => {
    try {
      const request = { method: incoming.method as string, path: incoming.url as string, body: await text(incoming) };
      server.requests.push(request);
      const forward = () => ask(request, incoming.headers.authorization);
      const { status, headers, body } = await (server.intercept?.(request, forward) ?? forward());
      response.writeHead(status, headers).end(body);
    } catch {
      response.destroy(); // An interceptor throws to lose a reply.
    }
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");

  const uri = `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
  const options = { metastore: "rest", uri, warehouse: WAREHOUSE, "token.provider": "bear", token: TOKEN };
  const server: RestServer = {
    folder,
    options,
    flags: Object.entries(options).flatMap(([name, value]) => ["-o", `${name}=${value}`]),
    requests: [],
    vend: async (table, token, expiresAtMillis) => {
      const reply = await ask({
        method: "POST",
        path: `/vend/${table}`,
        body: JSON.stringify({ token, expiresAtMillis }),
      });
      if (reply.status !== 200) throw new Error(`The REST catalog took no credentials: ${reply.body}`);
    },
    stop: async () => {
      proxy.close().closeAllConnections();
      await java.stop();
    },
  };
  return server;
}
