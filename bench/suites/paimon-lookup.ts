// One key, or one value of an indexed column, among 10,000 files that Java Paimon wrote.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { planScan, selectionOf } from "../../connectors/planning.ts";
import { loadSource } from "../../connectors/registry.ts";
import { compileWithPaimon } from "../../e2e/paimon/java.ts";
import { ROOT } from "../../scripts/tools.ts";
import { readMeter } from "../../shared/storage/read-meter.ts";
import { javaCommand } from "../../testing/paimon/jvm.ts";
import { run } from "../../testing/processes.ts";
import { rowsOfIpc } from "../../testing/rows.ts";
import { type Case, type Command, dataset, scanCommand } from "../suite.ts";

const COMMITS = 100;
const MAX_BYTES_RATIO = 1.1;
const ID = 1_234_567;
/** What IndexedPaimon.java makes the other columns of that row from. */
const SCATTERED = Number((BigInt(ID) * 2_654_435_761n) % 4_294_967_291n);

function java(...args: string[]): Command {
  const classpath = compileWithPaimon([join(ROOT, "bench/java/IndexedPaimon.java")]);
  return [javaCommand(), "-cp", classpath, "IndexedPaimon", ...args];
}

/** The scan runs on this thread, so that one meter counts what planning and reading take. */
async function bytesOfScan(source: string, where: string): Promise<number> {
  const { signal } = new AbortController();
  const before = readMeter.bytes;
  const request = { sources: [source], options: {}, columns: [], where, auditLog: false, splits: [] };
  const { spec, units, rest } = await planScan(request, { signal }, 2);
  if (rest !== undefined) throw new Error("The plan has more than one page.");
  const paimon = await loadSource(spec.connector);
  for (const { unit } of units) {
    const task = { spec: spec.connectorSpec, unit, selection: selectionOf(spec), cursor: new Uint8Array(0) };
    for await (const _ of paimon.read(task, { options: spec.options, signal }));
  }
  return readMeter.bytes - before;
}

function lookup(name: string, kind: "keyed" | "append", column: string, value: number | string): Case {
  return {
    name: `paimon-lookup/${name}`,
    async prepare() {
      const warehouse = dataset(`paimon-indexed-${kind}-${COMMITS}`, (path) => java("write", path, kind, `${COMMITS}`));
      const table = `${warehouse}/bench.db/readings`;
      const where = `${column} = ${typeof value === "string" ? `'${value}'` : value}`;
      const [trawl, command] = [
        scanCommand(`paimon:${table}`, "--where", where),
        java("find", table, column, `${value}`),
      ];
      // Java writes no Arrow, so the rows' ids are compared here.
      const theirs = execFileSync(command[0], command.slice(1), { encoding: "utf8" }).trim().split("\n");
      const theirBytes = Number(theirs.pop());
      const ours = rowsOfIpc((await run(trawl[0], trawl.slice(1))).stdout).map(({ id }) => `${id}`);
      if (!ours.includes(`${ID}`) || `${ours.sort()}` !== `${theirs.sort()}`) {
        throw new Error(`The ids differ. trawl: ${ours}; Java: ${theirs}`);
      }
      const figures = async () => {
        const bytes = await bytesOfScan(`paimon:${table}`, where);
        return [
          { name: "read by trawl", value: bytes / 1e6, unit: " MB" },
          { name: "read by Java Paimon", value: theirBytes / 1e6, unit: " MB" },
          { name: "ratio of the bytes", value: bytes / theirBytes, unit: "", most: MAX_BYTES_RATIO },
        ];
      };
      return { trawl, peers: [{ name: "Java Paimon", command, otherRows: true }], figures, runs: 1 };
    },
  };
}

export const cases: Case[] = [
  lookup("key", "keyed", "id", ID),
  lookup("bloom-filter-in-manifests", "keyed", "device", `device-${SCATTERED}`),
  lookup("bloom-filter", "append", "device", `device-${SCATTERED}`),
  lookup("bitmap", "append", "site", SCATTERED % 200_000),
  lookup("range-bitmap", "append", "amount", SCATTERED),
];
