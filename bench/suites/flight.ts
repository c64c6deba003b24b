import { startCluster } from "../../e2e/support/cluster.ts";
import { acceptsConnections, Daemon, freePort } from "../../testing/processes.ts";
import { measure } from "../measure.ts";
import { peakOf, QUIET_SERVERS, TEN_TIMES } from "../servers.ts";
import { type Case, type Command, pythonCommand, tenTimes } from "../suite.ts";
import { lineitem } from "./parquet.ts";

/** The same pyarrow client reads from either server. */
function flightCase(via: string, target: number): Case {
  return {
    name: `flight/${via}`,
    async prepare() {
      const file = lineitem("zstd");
      const read = (address: string, source = file): Command =>
        pythonCommand("flight.py", ["read", address, JSON.stringify({ source, via })], "peers");
      const port = await freePort();
      const [program, ...args] = pythonCommand("flight.py", ["serve", `${port}`], "peers");
      const server = new Daemon(program, args);
      await server.until("it listens", () => acceptsConnections(port));
      const cluster = await startCluster({ workers: 1, slots: "default", env: QUIET_SERVERS });
      return {
        trawl: read(cluster.address),
        peers: [{ name: "pyarrow's server", command: read(`127.0.0.1:${port}`), target }],
        async figures() {
          const first = peakOf(cluster.workers[0]);
          await measure(read(cluster.address, tenTimes(file)), undefined);
          return [first, peakOf(cluster.workers[0], TEN_TIMES)];
        },
        close: () => cluster.stop().finally(() => server.stop()),
      };
    },
  };
}

export const cases: Case[] = [flightCase("direct", 0.9), flightCase("relay", 1.2)];
