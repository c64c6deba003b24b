import { type Case, dataset, pythonCommand, scanCommand } from "../suite.ts";
import { events } from "./parquet.ts";

const MAX_MEGABYTES = 700;

function formatCase(name: string, ending: string, rows: number, peer: string): Case {
  const script = (...args: string[]) => pythonCommand("other_formats.py", [peer, ...args], "peers");
  return {
    name,
    async prepare() {
      const csv = events("csv", rows);
      const path = dataset(`other-${rows}.${ending}`, (draft) => script(draft, csv));
      return {
        trawl: scanCommand(path),
        peers: [{ name: peer, command: script(path), goal: 1 }],
        maxMegabytes: MAX_MEGABYTES,
      };
    },
  };
}

export const cases: Case[] = [
  formatCase("arrow/plain", "arrow", 3_000_000, "pyarrow"),
  formatCase("arrow/lz4", "lz4.arrow", 3_000_000, "pyarrow"),
  formatCase("json/array", "json", 1_000_000, "duckdb"),
  formatCase("csv/bzip2", "csv.bz2", 500_000, "pyarrow"),
  formatCase("csv/xz", "csv.xz", 500_000, "pyarrow"),
];
