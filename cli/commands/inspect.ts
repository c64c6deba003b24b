// The commands that look at a source without reading its rows.

import { type Command, Option } from "commander";
import { CONNECTORS } from "../../connectors/registry.ts";
import type { PlanSummary } from "../../shared/jobs/plan.ts";
import { invalidRequest } from "../../shared/runtime/errors.ts";
import { repeated } from "../flag-values.ts";
import { interruptible } from "../interrupt.ts";
import { type ListingFlags, listingFormatFlag, printListing } from "../output/listing.ts";
import { addQueryFlags, type QueryFlags, sourcesOrQueryOf } from "../query-flags.ts";
import {
  addRequestFlags,
  addSourceFlags,
  engineOf,
  optionsOf,
  type RequestFlags,
  requestOf,
} from "../request-flags.ts";
import { alignColumns, printLines, tell, warn } from "../terminal.ts";
import { addOutputFlags } from "./scan.ts";

const SYSTEMS = [...CONNECTORS].flatMap(([name, { createTable }]) => (createTable ? [name] : []));

interface SchemaFlags extends QueryFlags {
  as?: string;
  targetOption?: string[];
}

export function addInspectCommands(program: Command): void {
  const plan = program.command("plan").description("print a scan's work units, one line of JSON each");
  addOutputFlags(addRequestFlags(plan.argument("<source...>")));
  for (const option of plan.options) if (/^--(format|out|csv-verbatim)$/.test(option.long ?? "")) option.hideHelp();
  plan.action((sources: string[], flags: RequestFlags) => interruptible((signal) => printPlan(sources, flags, signal)));

  const schema = program
    .command("schema")
    .description("print a source's columns and their types, and a table's keys and options");
  addQueryFlags(addRequestFlags(schema.argument("[source...]")))
    .addOption(new Option("--as <system>", "print a CREATE TABLE for that system").choices(SYSTEMS))
    .option("-t, --target-option <key=value>", "for --as: table=DB.TABLE, key=a,b, model, sum or sequence", repeated)
    .action((sources: string[], flags: SchemaFlags) => interruptible((signal) => printSchema(sources, flags, signal)));

  const ls = program.command("ls").description("list what a folder, warehouse, table or database holds");
  addSourceFlags(ls.argument("<source>"))
    .addOption(listingFormatFlag())
    .action((source: string, flags: RequestFlags & ListingFlags) =>
      interruptible((signal) => printEntries(source, flags, signal)),
    );
}

async function printPlan(sources: string[], flags: RequestFlags, signal: AbortSignal): Promise<void> {
  let units = 0;
  let isRead = true;
  let last: PlanSummary = { version: "", counts: {}, warnings: [] };
  for await (const { summary, lines } of (await engineOf(flags)).plan(requestOf(sources, flags), signal)) {
    units += lines.length;
    last = summary;
    await printLines(lines, () => {
      isRead = false;
    });
    if (!isRead) return;
  }
  const { version, counts, warnings } = last;
  for (const warning of warnings) warn(warning);
  const facts = Object.entries({ units, ...counts }).map(([name, count]) => `${name}: ${count}`);
  tell(`${version}; ${facts.join(", ")}`);
}

/** In the syntax that the sources' schema options take. */
async function printSchema(sources: string[], flags: SchemaFlags, signal: AbortSignal): Promise<void> {
  if (flags.targetOption && !flags.as) throw invalidRequest(`-t needs --as ${SYSTEMS.join(" or ")} here.`);
  const { fields, facts } = await (await engineOf(flags)).schema(sourcesOrQueryOf(sources, flags), signal);
  const statement = await CONNECTORS.get(flags.as ?? "")?.createTable?.(fields, optionsOf("-t", flags.targetOption));
  if (statement !== undefined) return printLines(statement.split("\n"));
  const { formatFields } = await import("../../shared/columns/schema/format-type.ts");
  const columns = fields.map((field, i) => formatFields([field]) + (i < fields.length - 1 ? "," : ""));
  await printLines([...columns, ...facts.map((fact) => `-- ${fact}`)]);
}

async function printEntries(source: string, flags: RequestFlags & ListingFlags, signal: AbortSignal): Promise<void> {
  const entries = await (await engineOf(flags)).list(requestOf([source], flags), signal);
  const lines = (): string[][] =>
    entries.map(({ kind, name, details = {} }) => [
      kind,
      name,
      ...Object.entries(details).map(([key, value]) => `${key}=${value}`),
    ]);
  const records = entries.map(({ kind, name, details }) => ({ kind, name, ...details }));
  const names = ["kind", "name", ...records.flatMap(Object.keys)];
  const columns = Object.fromEntries(names.map((name) => [name, "text"] as const));
  await printListing({ table: () => alignColumns(lines()), records, columns, rows: records }, flags);
}
