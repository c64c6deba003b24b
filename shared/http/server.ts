import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener, type ServerResponse } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo } from "node:net";
import { type ErrorCode, messageOf, notFound, TrawlError } from "../runtime/errors.ts";
import { onAbort } from "../runtime/signals.ts";
import { bareHost, type HostPort, isLoopback } from "../server/address.ts";
import type { Caller } from "../server/caller.ts";
import type { ServerSecurity } from "../server/security.ts";

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
  "cross-origin-resource-policy": "same-origin",
  "x-content-type-options": "nosniff",
  "cache-control": "no-store",
};

const STATUS: Partial<Record<ErrorCode, number>> = {
  INVALID_REQUEST: 400,
  UNAUTHENTICATED: 401,
  ACCESS_DENIED: 403,
  NOT_FOUND: 404,
  CLUSTER_UNAVAILABLE: 503,
};

const NOBODY: Caller = { isAdmin: false };

export interface Route {
  readonly method: "GET" | "POST";
  /** A pattern's first group is passed to `answer`. */
  readonly path: string | RegExp;
  /** Only for what tells nothing about the cluster's jobs or workers. */
  readonly isPublic?: boolean;
  answer(response: ServerResponse, captured: string, asked: Asked): void | Promise<void>;
}

export interface Asked {
  /** A route must show a caller only what is theirs. On a public route it is nobody. */
  readonly caller: Caller;
  readonly query: URLSearchParams;
}

export interface HttpServer {
  readonly port: number;
  close(): void;
}

export function reply(response: ServerResponse, type: string, body: string | Uint8Array, status = 200): void {
  response.writeHead(status, { "content-type": type }).end(body);
}

/** Serves `/healthz`, `/readyz` and the routes. */
export async function serveHttp(
  listen: HostPort,
  security: ServerSecurity,
  isReady: () => boolean,
  routes: readonly Route[],
): Promise<HttpServer> {
  const all = [probe("/healthz", "alive", () => true), probe("/readyz", "ready", isReady), ...routes];
  const listener: RequestListener = (request, response) => {
    for (const [name, value] of Object.entries(HEADERS)) response.setHeader(name, value);
    answer(all, security, request, response).catch((thrown) => {
      const { code, message } = TrawlError.from(thrown);
      if (response.headersSent) return void response.destroy();
      if (code === "UNAUTHENTICATED") response.setHeader("www-authenticate", "Bearer");
      replyText(response, STATUS[code] ?? 500, message);
    });
  };
  const server = security.tls ? createSecureServer(security.tls, listener) : createServer(listener);
  await once(server.listen(listen.port, bareHost(listen)), "listening").catch((cause) => {
    throw new TrawlError("CLUSTER_UNAVAILABLE", `Cannot listen on ${listen.host}:${listen.port}: ${messageOf(cause)}`);
  });
  return { port: (server.address() as AddressInfo).port, close: () => server.close().closeAllConnections() };
}

function replyText(response: ServerResponse, status: number, text: string): void {
  reply(response, "text/plain; charset=utf-8", `${text}\n`, status);
}

function probe(path: string, state: string, holds: () => boolean): Route {
  return {
    method: "GET",
    path,
    isPublic: true,
    answer: (response) => (holds() ? replyText(response, 200, state) : replyText(response, 503, `not ${state}`)),
  };
}

async function answer(
  routes: readonly Route[],
  security: ServerSecurity,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const [wanted, query] = (request.url ?? "").split(/\?(.*)/);
  const route = routes.find(({ path }) => (typeof path === "string" ? path === wanted : path.test(wanted)));
  const caller = route?.isPublic ? NOBODY : admit(security, request);
  response.once(
    "close",
    onAbort(caller.revoked, () => response.destroy()),
  );
  if (route === undefined) throw notFound("There is no such page.");
  if (route.method !== (request.method === "HEAD" ? "GET" : request.method)) {
    return replyText(response.setHeader("allow", route.method), 405, `This page takes ${route.method}.`);
  }
  const captured = typeof route.path === "string" ? "" : (route.path.exec(wanted)?.[1] ?? "");
  await route.answer(response, captured, { caller, query: new URLSearchParams(query) });
}

function admit({ gate }: ServerSecurity, request: IncomingMessage): Caller {
  const refusal = gate.isOpen ? siteRefusal(request) : undefined;
  if (refusal !== undefined) throw refusal;
  return gate.admit(request.headers.authorization);
}

/**
 * A server with no token is on loopback, where any web site that its user visits can send requests. Such a request
 * names that site as its origin or, if the site's name has been pointed at loopback, as its host.
 */
function siteRefusal({ headers }: IncomingMessage): TrawlError | undefined {
  const { host = "", origin, "sec-fetch-site": site = "none" } = headers;
  const isLocal = isLoopback({ host: host.toLowerCase().replace(/:\d+$/, ""), port: 0 });
  const isOwn = origin === undefined || origin.replace(/^https?:\/\//, "") === host;
  if (isLocal && isOwn && (site === "none" || site === "same-origin")) return undefined;
  const rule = "Without a token, this server answers only to localhost, and not to other web sites";
  return new TrawlError("ACCESS_DENIED", `${rule}. Set TRAWL_TOKEN on it to use another name.`);
}
