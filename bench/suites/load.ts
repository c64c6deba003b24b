import { rm } from "node:fs/promises";
import { join } from "node:path";
import { ROOT } from "../../scripts/tools.ts";
import { measure } from "../measure.ts";
import { type Case, type Command, trawlCommand } from "../suite.ts";
import { MAX_MEMORY_GROWTH, ROWS, warehouse } from "./paimon.ts";

/** Beside the data, since a temporary folder may be memory. */
const FOLDER = join(ROOT, "bench/.data", `loaded-${process.pid}`);

const close = (): Promise<void> => rm(FOLDER, { recursive: true, force: true });
const table = (rows: number): string => `${warehouse("append", rows)}/bench.db/lineitem`;
const load = (rows: number): Command => trawlCommand("load", `paimon:${table(rows)}`, FOLDER, "-t", "mode=overwrite");

export const cases: Case[] = [
  {
    name: "load/parquet-ten-times-the-rows",
    async prepare() {
      const { megabytes } = await measure(load(ROWS), undefined);
      return { trawl: load(10 * ROWS), peers: [], close, maxMegabytes: megabytes * MAX_MEMORY_GROWTH, runs: 1 };
    },
  },
];
