import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { startCluster } from "../../e2e/support/cluster.ts";
import { ROOT } from "../../scripts/tools.ts";
import { median } from "../measure.ts";
import { QUIET_SERVERS } from "../servers.ts";
import { type Case, type Command, type Figure, pythonCommand } from "../suite.ts";
import { lineitem } from "./parquet.ts";

const ORDERS = `'paimon:${join(ROOT, "examples/orders")}'`;
const grouped = (least: string): string =>
  `SELECT status, count(*), sum(amount) FROM ${ORDERS} WHERE amount > ${least} GROUP BY 1 ORDER BY 1`;
/** With {n}, every run has a text of its own. */
const SMALL_QUERIES = {
  "a filter": `SELECT * FROM ${ORDERS} WHERE amount > {n}`,
  "a GROUP BY": grouped("{n}"),
  "the same GROUP BY again": grouped("0"),
  "no table": "SELECT {n}",
};
const SMALL_QUERY_MS = 100;

function adbc(action: "read" | "time", address: string, query: string): Command {
  return pythonCommand("adbc.py", [action, address, query], "adbc");
}

const READ_RUNS = 11;
const MAX_READ_RATIO = 1.1;

/** The median seconds of each command's read, as it reports them, without the start of Python and its driver. */
async function readSeconds(commands: readonly Command[]): Promise<number[]> {
  const times = commands.map((): number[] => []);
  for (let round = 0; round < READ_RUNS; round++) {
    for (const [i, command] of commands.entries()) {
      const [program, ...args] = pythonCommand("measure.py", command);
      times[i].push(Number((await promisify(execFile)(program, args)).stderr));
    }
  }
  return times.map(median);
}

const fullRead: Case = {
  name: "flight-sql/read",
  async prepare() {
    const source = lineitem("zstd");
    const cluster = await startCluster({ workers: 1, slots: "default", env: QUIET_SERVERS });
    const plain = pythonCommand("flight.py", ["read", cluster.address, JSON.stringify({ source })], "adbc");
    const trawl = adbc("read", cluster.address, `SELECT * FROM '${source}'`);
    return {
      trawl,
      peers: [{ name: "plain Flight", command: plain }],
      runs: READ_RUNS,
      async figures() {
        const [ours, theirs] = await readSeconds([trawl, plain]);
        return [{ name: "ratio of the reads alone", value: ours / theirs, unit: "", most: MAX_READ_RATIO }];
      },
      close: () => cluster.stop(),
    };
  },
};

/** The timed command is mostly Python's start. The figures are the queries alone. */
const smallQueries: Case = {
  name: "flight-sql/small",
  async prepare() {
    const cluster = await startCluster({ workers: 1, slots: "default", env: QUIET_SERVERS });
    return {
      trawl: adbc("read", cluster.address, grouped("0")),
      peers: [],
      async figures() {
        const figures: Figure[] = [];
        for (const [name, query] of Object.entries(SMALL_QUERIES)) {
          const [program, ...args] = adbc("time", cluster.address, query);
          const { stdout } = await promisify(execFile)(program, args);
          figures.push({ name, value: Number(stdout), unit: " ms", most: SMALL_QUERY_MS });
        }
        return figures;
      },
      close: () => cluster.stop(),
    };
  },
};

export const cases: Case[] = [fullRead, smallQueries];
