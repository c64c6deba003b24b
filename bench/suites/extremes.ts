// The memory of a cluster that meets data of an extreme shape: many runs, many columns, or one huge value.
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startCluster } from "../../e2e/support/cluster.ts";
import { ROOT } from "../../scripts/tools.ts";
import { measure } from "../measure.ts";
import { convertCommand } from "../peers.ts";
import { megabytesOf, QUIET_SERVERS, workerPeaks } from "../servers.ts";
import { type Case, type Command, dataset, type Figure, pythonCommand, scanCommand, trawlCommand } from "../suite.ts";
import { MAX_MEGABYTES, warehouse } from "./paimon.ts";

/** In 300 runs, about 100 MB. */
const ROWS_IN_RUNS = 6_000_000;
const WIDE_ROWS = { parquet: 10_000, orc: 10_000, csv: 2_000, jsonl: 2_000 };
const VALUE_MEGABYTES = 200;
const MOST_COPIES = 3;
const MOST_COPIES_KEPT = 0.5;
const REST_MS = 8_000;
const LOADED = join(ROOT, "bench/.data", `extremes-${process.pid}`);

type WideFormat = keyof typeof WIDE_ROWS;

function wideFile(format: WideFormat): string {
  return dataset(`wide.${format}`, (path) => pythonCommand("extreme_files.py", [path, "wide", `${WIDE_ROWS[format]}`]));
}

function wide(name: string, command: () => Command): Case {
  return {
    name: `extremes/wide-${name}`,
    async prepare() {
      const trawl = command();
      const close = (): Promise<void> => rm(LOADED, { recursive: true, force: true });
      return { trawl, peers: [], runs: 1, maxMegabytes: MAX_MEGABYTES, figures: () => workerPeaks(trawl), close };
    },
  };
}

/** What each server grows by, in copies of the value, while it relays one and some seconds later. */
async function copiesOfValue(scan: Command): Promise<Figure[]> {
  const cluster = await startCluster({ workers: 1, slots: "default", env: QUIET_SERVERS });
  try {
    const servers = Object.entries({ worker: cluster.workers[0], coordinator: cluster.coordinators[0] });
    const idle = servers.map(([, server]) => megabytesOf(server, "VmRSS"));
    await measure([...scan, "--via", "relay", "--coordinator", cluster.address], undefined);
    await sleep(REST_MS);
    return servers.flatMap(([name, server], i) => {
      const copies = (field: "VmHWM" | "VmRSS"): number => (megabytesOf(server, field) - idle[i]) / VALUE_MEGABYTES;
      return [
        { name: `${name}'s peak`, value: copies("VmHWM"), unit: " copies", most: MOST_COPIES },
        { name: `${name} afterwards`, value: copies("VmRSS"), unit: " copies", most: MOST_COPIES_KEPT },
      ];
    });
  } finally {
    await cluster.stop();
  }
}

function huge(shape: "huge" | "huge-text", format: "parquet" | "orc"): Case {
  return {
    name: `extremes/${shape}-${format}`,
    async prepare() {
      const path = dataset(`${shape}.${format}`, (draft) => pythonCommand("extreme_files.py", [draft, shape]));
      const pyarrow = { name: "pyarrow", command: convertCommand("pyarrow", path, "arrow") };
      const trawl = scanCommand(path);
      const peers = format === "parquet" ? [pyarrow] : [];
      return { trawl, peers, runs: 1, maxMegabytes: MAX_MEGABYTES, figures: () => copiesOfValue(trawl) };
    },
  };
}

export const cases: Case[] = [
  {
    name: "extremes/paimon-300-runs",
    async prepare() {
      const path = warehouse("many-runs", ROWS_IN_RUNS);
      const trawl = scanCommand(`paimon:${path}/bench.db/lineitem`);
      const rust = {
        name: "pypaimon-rust",
        command: pythonCommand("read_paimon.py", ["pypaimon-rust", path], "paimon"),
      };
      return { trawl, peers: [rust], runs: 1, maxMegabytes: MAX_MEGABYTES, figures: () => workerPeaks(trawl) };
    },
  },
  ...(Object.keys(WIDE_ROWS) as WideFormat[]).map((format) => wide(format, () => scanCommand(wideFile(format)))),
  wide("load", () => trawlCommand("load", wideFile("parquet"), LOADED, "-t", "mode=overwrite")),
  huge("huge", "parquet"),
  huge("huge-text", "parquet"),
  huge("huge", "orc"),
];
