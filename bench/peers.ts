// The programs that a data engineer would read and write files with, each in its fastest ordinary form on all cores.
import { statSync } from "node:fs";
import { type Command, type Peer, pythonCommand } from "./suite.ts";

export type OutputFormat = "arrow" | "csv" | "jsonl" | "parquet";

/** It writes to stdout, or to a new file in `folder`. */
export function convertCommand(peer: string, source: string, format: OutputFormat, folder?: string): Command {
  return pythonCommand("convert.py", [peer, source, format, ...(folder === undefined ? [] : [folder])], "peers");
}

/** Each gives the rows of Parquet, CSV or JSON Lines as Arrow. */
export function readers(source: string, aims: Pick<Peer, "target" | "goal">): Peer[] {
  const isFolder = statSync(source).isDirectory();
  const pyarrow = [
    ...(isFolder ? [] : ["pyarrow"]),
    ...(isFolder || source.endsWith(".parquet") ? ["pyarrow-dataset"] : []),
  ];
  return ["polars", "duckdb", ...pyarrow].map((name) => ({
    name,
    command: convertCommand(name, source, "arrow"),
    ...aims,
  }));
}
