// A source is sampled before it is read, and read by several threads at once. So `-` is first saved to a file.
import { createWriteStream, mkdtempSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import type { Command } from "commander";
import { invalidRequest, messageOf, TrawlError } from "../shared/runtime/errors.ts";
import { SAVED_INPUT } from "../shared/storage/standard-input.ts";
import type { QueryFlags } from "./query-flags.ts";

const DASH = "-";
const TABLE_OF_DASH = /^([^=]+=)-$/;
const DASH_IN_QUERY = /\b(from|join)\s*'-'/i;
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Before a command runs, puts the saved file in place of each `-` among its sources and tables. */
export async function saveStandardInput(command: Command): Promise<void> {
  const name = command.name();
  if (!["scan", "load", "sql", "schema", "plan"].includes(name)) return;
  const { table: tables = [], sql, coordinator } = command.opts<QueryFlags>();
  const [query, names]: [string | undefined, string[]] =
    name === "sql" ? [command.processedArgs[0], []] : [sql, command.processedArgs[0]];
  if (name === "load" && names.at(-1) === DASH)
    throw invalidRequest("A load cannot write to standard output. trawl scan does.");
  const isInQuery = DASH_IN_QUERY.test(query ?? "");
  if (!names.includes(DASH) && !isInQuery && !tables.some((pair) => TABLE_OF_DASH.test(pair))) return;
  if (coordinator) {
    throw invalidRequest(
      "A cluster's workers cannot read standard input. Save it where they can reach it, or run on this machine: " +
        "leave out --coordinator, and unset TRAWL_COORDINATOR.",
    );
  }
  const path = await save();
  for (const [i, source] of names.entries()) if (source === DASH) names[i] = path;
  const named = tables.map((pair) => pair.replace(TABLE_OF_DASH, (_, start) => start + path));
  if (isInQuery) named.push(`${DASH}=${path}`);
  if (named.length > 0) command.setOptionValue("table", named);
}

async function save(): Promise<string> {
  // A signal's own way to end the process would leave the file behind.
  const exit = (signal: NodeJS.Signals): never => process.exit(128 + constants.signals[signal]);
  for (const signal of SIGNALS) process.on(signal, exit);
  try {
    const folder = mkdtempSync(join(tmpdir(), "trawl-"));
    process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
    const path = join(folder, SAVED_INPUT);
    await (await import("node:stream/promises")).pipeline(process.stdin, createWriteStream(path));
    return path;
  } catch (error) {
    const message = `Cannot save standard input in ${tmpdir()}: ${messageOf(error)}. Point TMPDIR at a folder with room.`;
    throw new TrawlError("RESOURCE_EXHAUSTED", message);
  } finally {
    for (const signal of SIGNALS) process.off(signal, exit);
  }
}
