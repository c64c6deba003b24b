import { readers } from "../peers.ts";
import { fileScan } from "../servers.ts";
import { type Case, dataset, pythonCommand, scanCommand } from "../suite.ts";

const ROWS = 6_000_000;
const MAX_MEGABYTES = 700;

export function lineitem(codec: string, rows = ROWS): string {
  return dataset(`lineitem-${rows}.${codec}.parquet`, (path) => pythonCommand("lineitem.py", [path, `${rows}`, codec]));
}

function lineitemWithNulls(): string {
  return dataset(`lineitem-${ROWS}.nulls.parquet`, (path) =>
    pythonCommand("lineitem.py", [path, `${ROWS}`, "zstd", "0.1"]),
  );
}

function shaped(shape: string, rows: number): string {
  return dataset(`${shape}-${rows}.parquet`, (path) => pythonCommand("write_parquet.py", [path, shape, `${rows}`]));
}

/** Rows that compress badly, as one of the writers of events.py leaves them. */
export function events(writer: "duckdb" | "polars" | "files" | "csv" | "jsonl", rows = ROWS): string {
  const ending = writer === "duckdb" || writer === "polars" ? `${writer}.parquet` : writer;
  return dataset(`events-${rows}.${ending}`, (path) => pythonCommand("events.py", [path, writer, `${rows}`]));
}

function wholeFile(name: string, file: () => string): Case {
  return {
    name: `parquet/${name}`,
    async prepare() {
      const path = file();
      return { ...fileScan(path), peers: readers(path, { target: 1, goal: 0.8 }), maxMegabytes: MAX_MEGABYTES };
    },
  };
}

export const cases: Case[] = [
  wholeFile("zstd", () => lineitem("zstd")),
  wholeFile("snappy", () => lineitem("snappy")),
  wholeFile("nulls", lineitemWithNulls),
  wholeFile("long-strings", () => shaped("strings", 1_000_000)),
  wholeFile("nested", () => shaped("nested", ROWS)),
  wholeFile("events-by-duckdb", () => events("duckdb")),
  wholeFile("events-by-polars", () => events("polars")),
  wholeFile("events-in-24-files", () => events("files")),
  {
    name: "parquet/ten-times-the-rows",
    prepare: async () => ({
      trawl: scanCommand(lineitem("zstd", 10 * ROWS)),
      peers: [],
      maxMegabytes: MAX_MEGABYTES,
      runs: 1,
    }),
  },
  {
    name: "parquet/slow-reader",
    async prepare() {
      const trawl = pythonCommand("slow_reader.py", scanCommand(lineitem("zstd")));
      return { trawl, peers: [], maxMegabytes: MAX_MEGABYTES, runs: 1 };
    },
  },
];
