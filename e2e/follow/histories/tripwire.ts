import { once } from "node:events";
import { Agent, request as forward, type IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";
import { serveOnLoopback } from "../../../shared/storage/testing/http-server.ts";
import { eventually } from "../../../testing/processes.ts";

const isSnapshot = (kind: string) => (request: string, body: Buffer) =>
  /^PUT .*\/snapshot\/snapshot-\d+/.test(request) && body.includes(`"${kind}"`);

/** The moments of a follower's work, by the request that it makes of the store. */
const MOMENTS = {
  "storing the first position": (request: string) => /^PUT .*interval-0+1\.json/.test(request),
  "storing a position": (request: string) => /^PUT .*interval-\d+\.json/.test(request),
  "finishing an interval": (request: string) => /^PUT .*interval-\d+\.done/.test(request),
  "writing a file": (request: string) => /^PUT .*\/bucket-\d+\/data-/.test(request),
  "committing an interval": isSnapshot("APPEND"),
  // Nothing else reads a data file.
  compacting: (request: string) => /^GET .*\/bucket-\d+\/data-/.test(request),
  "committing a compaction": isSnapshot("COMPACT"),
} satisfies Record<string, (request: string, body: Buffer) => boolean>;

type Moment = keyof typeof MOMENTS;

export interface Tripwire {
  readonly endpoint: string;
  /**
   * Holds the next request of that moment during `action`, before or after the store has seen it, and resolves then. A held
   * request whose sender has died is dropped.
   */
  at(moment: Moment, when: "before" | "after", action: () => Promise<unknown>): Promise<void>;
  stop(): Promise<void>;
}

/** A proxy before an S3 store on loopback. */
export async function startTripwire(port: number): Promise<Tripwire> {
  const agent = new Agent({ keepAlive: true });
  let armed: { moment: Moment; when: string; fire(): Promise<unknown> } | undefined;
  const proxy = await serveOnLoopback(async (request, response) => {
    const { method, url: path, headers } = request;
    try {
      const body = await buffer(request);
      const wire = armed && MOMENTS[armed.moment](`${method} ${path}`, body) ? armed : undefined;
      if (wire !== undefined) armed = undefined;
      if (wire?.when === "before") await wire.fire();
      if (wire?.when === "before" && request.socket.destroyed) return;
      const passed = forward({ host: "127.0.0.1", port, agent, method, path, headers }).end(body);
      const [reply] = (await once(passed, "response")) as IncomingMessage[];
      const answer = await buffer(reply);
      if (wire?.when === "after") await wire.fire();
      response.writeHead(reply.statusCode as number, reply.headers).end(answer);
    } catch {
      // The sender was killed, or the store was stopped.
      response.destroy();
    }
  });
  return {
    endpoint: `http://127.0.0.1:${proxy.port}`,
    async at(moment, when, action) {
      let fired: { done: Promise<unknown> } | undefined;
      const fire = (): Promise<unknown> => {
        fired = { done: action() };
        return fired.done;
      };
      armed = { moment, when, fire };
      await (await eventually(`the follower is ${moment}`, () => fired, 180_000)).done;
    },
    async stop() {
      await proxy.stop();
      agent.destroy();
    },
  };
}
