import { readers } from "../peers.ts";
import { fileScan } from "../servers.ts";
import { type Case, dataset, pythonCommand } from "../suite.ts";
import { events } from "./parquet.ts";

const MAX_MEGABYTES = 700;
const MAX_RATIO = 0.9;

function lineitem(ending: string, rows: number): string {
  return dataset(`lineitem-${rows}.${ending}`, (draft) => pythonCommand("write_text.py", [draft, `${rows}`]));
}

function textCase(name: string, file: () => string): Case {
  return {
    name,
    async prepare() {
      const path = file();
      return { ...fileScan(path), peers: readers(path, { target: MAX_RATIO }), maxMegabytes: MAX_MEGABYTES };
    },
  };
}

export const cases: Case[] = [
  textCase("csv/plain", () => lineitem("csv", 3_000_000)),
  textCase("csv/quoted", () => lineitem("quoted.csv", 3_000_000)),
  textCase("csv/events", () => events("csv", 3_000_000)),
  textCase("jsonl/flat", () => lineitem("jsonl", 1_000_000)),
  textCase("jsonl/events", () => events("jsonl", 2_000_000)),
];
