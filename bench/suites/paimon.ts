import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { compileWithPaimon } from "../../e2e/paimon/java.ts";
import { ROOT } from "../../scripts/tools.ts";
import { digest, measure } from "../measure.ts";
import { workerPeaks } from "../servers.ts";
import { type Case, type Command, dataset, type Figure, type Peer, pythonCommand, scanCommand } from "../suite.ts";

export const ROWS = 5_000_000;
const MAX_RATIO = 0.5;
export const MAX_MEGABYTES = 700;
/** What a bucket of ten times the rows may add to the peak, for the garbage collector's moods. */
export const MAX_MEMORY_GROWTH = 1.25;

/**
 * "merge" is one bucket of five overlapping runs, and "many-runs" one of 300. "vectors" has a tenth of its rows masked by
 * deletion vectors. "shuffled" is an append table in which no `l_orderkey` repeats.
 */
type TableKind = "merge" | "many-runs" | "append" | "vectors" | "shuffled";

export function warehouse(kind: TableKind, rows = ROWS): string {
  return dataset(`paimon-${kind}-${rows}`, (path) =>
    pythonCommand("write_paimon.py", [path, kind, `${rows}`], "paimon"),
  );
}

function scan(path: string): Command {
  return scanCommand(`paimon:${path}/bench.db/lineitem`);
}

function peer(name: string, path: string, aims: Pick<Peer, "target" | "goal">): Peer {
  return { name, command: pythonCommand("read_paimon.py", [name, path], "paimon"), ...aims };
}

function rustPeers(path: string): Peer[] {
  return ["pypaimon-rust", "pypaimon-rust-sql"].map((name) => peer(name, path, { target: MAX_RATIO }));
}

/** It writes no Arrow, so only its row count is checked. */
async function javaPeer(path: string): Promise<Peer> {
  const classpath = compileWithPaimon([join(ROOT, "bench/java/ReadPaimon.java")]);
  const args = ["-cp", classpath, "ReadPaimon", `${path}/bench.db/lineitem`];
  const [theirs, ours] = [execFileSync("java", args, { encoding: "utf8" }), await digest(scan(path), undefined)];
  if (Number(theirs) !== Number.parseInt(ours, 10)) throw new Error(`Java read ${theirs} rows; trawl: ${ours}`);
  return { name: "Java Paimon", command: ["java", ...args], target: MAX_RATIO, otherRows: true };
}

function memoryOnWorker(kind: TableKind): () => Promise<Figure[]> {
  return () => workerPeaks(scan(warehouse(kind)), scan(warehouse(kind, 10 * ROWS)));
}

function withoutMerging(kind: TableKind): Case {
  return {
    name: `paimon/${kind}`,
    async prepare() {
      const path = warehouse(kind);
      const peers = [peer("pypaimon", path, { target: MAX_RATIO }), ...rustPeers(path), await javaPeer(path)];
      return { trawl: scan(path), peers, maxMegabytes: MAX_MEGABYTES, figures: memoryOnWorker(kind) };
    },
  };
}

export const cases: Case[] = [
  {
    name: "paimon/merge-native",
    async prepare() {
      const path = warehouse("merge");
      const peers = [...rustPeers(path), await javaPeer(path)];
      return { trawl: scan(path), peers, maxMegabytes: MAX_MEGABYTES, figures: memoryOnWorker("merge") };
    },
  },
  {
    name: "paimon/merge-python",
    async prepare() {
      const path = warehouse("merge");
      // pypaimon merges row by row: one run is long, and the ratio is far from its target.
      return { trawl: scan(path), peers: [peer("pypaimon", path, { target: 1 / 3 })], runs: 1 };
    },
  },
  {
    name: "paimon/merge-ten-times-the-rows",
    async prepare() {
      const { megabytes } = await measure(scan(warehouse("merge")), undefined);
      const trawl = scan(warehouse("merge", 10 * ROWS));
      return { trawl, peers: [], maxMegabytes: Math.min(MAX_MEGABYTES, megabytes * MAX_MEMORY_GROWTH), runs: 1 };
    },
  },
  withoutMerging("append"),
  withoutMerging("vectors"),
];
