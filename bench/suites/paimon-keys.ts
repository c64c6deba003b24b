import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Random } from "../../e2e/paimon/histories/random.ts";
import { compileWithPaimon } from "../../e2e/paimon/java.ts";
import { stateOf } from "../../e2e/paimon/keyed-inputs.ts";
import { compaction, loadInProcess } from "../../e2e/paimon/staged-load.ts";
import { ROOT } from "../../scripts/tools.ts";
import { javaCommand } from "../../testing/paimon/jvm.ts";
import { measure } from "../measure.ts";
import { type Case, type Command, type Figure, pythonCommand, scanCommand, trawlCommand } from "../suite.ts";
import { MAX_MEMORY_GROWTH, ROWS, warehouse } from "./paimon.ts";

/** Beside the data, since a temporary folder may be memory. */
const FOLDER = join(ROOT, "bench/.data", `keyed-${process.pid}`);
const TABLE = join(FOLDER, "bench.db/keyed");
const [KEY, BUCKETS] = ["l_orderkey", "4"];

const INTERVALS = { few: 50, many: 1_000 };
/** The counts rise and fall with each compaction, so each is the highest of this many last intervals. */
const WINDOW = 20;
const [FIRST_ROWS, CHANGES_AN_INTERVAL] = [500_000, 500];
const RETAINED = { "snapshot.num-retained.max": "10" };

const close = async (): Promise<void> => rmSync(FOLDER, { recursive: true, force: true });
const source = (rows: number): string => `${warehouse("shuffled", rows)}/bench.db/lineitem`;
const load = (rows: number): Command =>
  trawlCommand(
    "load",
    `paimon:${source(rows)}`,
    `paimon:${TABLE}`,
    "-t",
    `primary-key=${KEY}`,
    "-t",
    `bucket=${BUCKETS}`,
  );

/** Runs the command in an empty folder, and then the scan of what it wrote. */
function readBack(command: Command): Command {
  const quoted = (words: Command): string => words.map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(" ");
  return [
    "sh",
    "-c",
    `${quoted(["rm", "-rf", FOLDER])} && ${quoted(command)} >/dev/null && ${quoted(scanCommand(`paimon:${TABLE}`))}`,
  ];
}

/** Loads intervals as a follower does, and gives the most files and manifests of the last ones. */
async function follow(table: string, intervals: number): Promise<Record<string, number>> {
  const random = new Random("intervals");
  const changes = join(FOLDER, "changes.csv");
  const most: Record<string, number> = {};
  mkdirSync(FOLDER, { recursive: true });
  for (let number = 0; number <= intervals; number++) {
    const lines = Array.from({ length: number === 0 ? FIRST_ROWS : CHANGES_AN_INTERVAL }, (_, row) => {
      const [kind, id] = number === 0 ? ["+I", row] : [random.chance(0.1) ? "-D" : "+U", random.below(FIRST_ROWS)];
      return `${kind},${id},${random.below(1e9)},note ${random.below(1e9)}`;
    });
    writeFileSync(changes, `rowkind,id,amount,note\n${lines.join("\n")}\n`);
    const follows = { changeKey: ["id"], interval: { follower: "bench", number } };
    const receipt = await loadInProcess({ source: changes, table, targetOptions: RETAINED, follows });
    if (receipt.bucketsToCompact) await loadInProcess(compaction(table, "minor"));
    if (number <= intervals - WINDOW) continue;
    const { files, manifests } = await stateOf(table);
    const onDisk = readdirSync(table, { recursive: true }).length;
    const counts = { "data files": files.length, manifests: manifests.length, "files on disk": onDisk };
    for (const [name, count] of Object.entries(counts)) most[name] = Math.max(most[name] ?? 0, count);
  }
  return most;
}

export const cases: Case[] = [
  {
    name: "paimon-keys/load",
    async prepare() {
      const classpath = compileWithPaimon([join(ROOT, "bench/java/WritePaimon.java")]);
      const java: Command = [
        javaCommand(),
        "-XX:+UseParallelGC",
        "-cp",
        classpath,
        "WritePaimon",
        source(ROWS),
        FOLDER,
        KEY,
        BUCKETS,
      ];
      const peers = [
        { name: "Java Paimon", command: java, target: 1 },
        {
          name: "pypaimon-rust",
          command: pythonCommand("load_keyed.py", [source(ROWS), FOLDER, KEY, BUCKETS], "paimon"),
          target: 1,
        },
      ];
      return { trawl: load(ROWS), peers, readBack, beforeEach: close, close };
    },
  },
  {
    name: "paimon-keys/ten-times-the-rows",
    async prepare() {
      const { megabytes } = await measure(load(ROWS), undefined);
      const maxMegabytes = megabytes * MAX_MEMORY_GROWTH;
      return { trawl: load(10 * ROWS), peers: [], beforeEach: close, close, maxMegabytes, runs: 1 };
    },
  },
  {
    name: "paimon-keys/thousand-intervals",
    async prepare() {
      const [young, old] = [join(FOLDER, "young"), join(FOLDER, "old")];
      const [few, many] = [await follow(young, INTERVALS.few), await follow(old, INTERVALS.many)];
      const name = `after ${INTERVALS.few} intervals`;
      const figures = Object.keys(few).map(
        (what): Figure => ({
          name: `${what} (${few[what]} ${name})`,
          value: many[what],
          unit: "",
          most: 2 * few[what],
        }),
      );
      return {
        trawl: scanCommand(`paimon:${old}`),
        peers: [{ name, command: scanCommand(`paimon:${young}`), target: 2, otherRows: true }],
        figures: async () => figures,
        close,
      };
    },
  },
];
