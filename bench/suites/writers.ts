// Parquet to other files. Both sides write to the disk that holds the data, since a temporary folder may be memory.
import { mkdirSync, readdirSync, statSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { ROOT } from "../../scripts/tools.ts";
import { measure } from "../measure.ts";
import { convertCommand, type OutputFormat } from "../peers.ts";
import { type Case, type Command, pythonCommand, trawlCommand } from "../suite.ts";
import { events, lineitem } from "./parquet.ts";

const FOLDER = join(ROOT, "bench/.data", `written-${process.pid}`);
const MAX_MEGABYTES = 700;
const MAX_SIZE_RATIO = 1.1;
const SOURCES = { lineitem: () => lineitem("zstd"), events: () => events("polars") };

async function emptyFolder(): Promise<void> {
  await rm(FOLDER, { recursive: true, force: true });
  mkdirSync(FOLDER);
}

async function bytesWrittenBy(command: Command): Promise<number> {
  await emptyFolder();
  await measure(command, undefined);
  return readdirSync(FOLDER).reduce((bytes, name) => bytes + statSync(join(FOLDER, name)).size, 0);
}

function writerCase(way: "scan" | "load", format: OutputFormat, shape: keyof typeof SOURCES): Case {
  return {
    name: `write/${way}-${format}-${shape}`,
    async prepare() {
      const source = SOURCES[shape]();
      const trawl =
        way === "scan"
          ? trawlCommand("scan", source, "--out", join(FOLDER, `rows.${format}`))
          : trawlCommand("load", source, FOLDER, "-t", `format=${format}`);
      const peers = ["polars", "duckdb"].map((name) => ({
        name,
        command: convertCommand(name, source, format, FOLDER),
        target: 1,
      }));
      return {
        trawl,
        peers,
        maxMegabytes: MAX_MEGABYTES,
        beforeEach: emptyFolder,
        readBack: (command) => pythonCommand("read_back.py", [FOLDER, source, ...command]),
        async figures([, polars, duckdb]) {
          const faster = peers[polars.seconds <= duckdb.seconds ? 0 : 1];
          const value = (await bytesWrittenBy(trawl)) / (await bytesWrittenBy(faster.command));
          return [{ name: `size, to ${faster.name}'s`, value, unit: "", most: MAX_SIZE_RATIO }];
        },
        close: () => rm(FOLDER, { recursive: true, force: true }),
      };
    },
  };
}

export const cases: Case[] = (["lineitem", "events"] as const).flatMap((shape) => [
  ...(["csv", "jsonl", "parquet"] as const).map((format) => writerCase("scan", format, shape)),
  writerCase("load", "parquet", shape),
]);
