// Prints a list of things, such as jobs or a folder's entries, in the format that the user asks for.
import { Option } from "commander";
import { printLines } from "../terminal.ts";
import { OUTPUT_FORMATS, writeResult } from "./index.ts";

const LISTING_FORMATS = [...OUTPUT_FORMATS, "json"] as const;

export interface ListingFlags {
  format: (typeof LISTING_FORMATS)[number];
}

type Cell = string | number | undefined;

/** Each format shows the same items in its own way. */
export interface Listing {
  /** For people. */
  table(): string[];
  /** For JSON. */
  readonly records: readonly object[];
  /** For the formats that have columns. A number is a whole one. */
  readonly columns: Readonly<Record<string, "text" | "number">>;
  readonly rows: readonly Readonly<Record<string, Cell>>[];
}

export function listingFormatFlag(): Option {
  return new Option("--format <name>", "how to print the list").choices(LISTING_FORMATS).default("table");
}

export async function printListing(listing: Listing, { format }: ListingFlags): Promise<void> {
  if (format === "table") return printLines(listing.table());
  if (format === "json") return printLines(JSON.stringify(listing.records, null, 2).split("\n"));
  if (format === "jsonl") return printLines(listing.records.map((record) => JSON.stringify(record)));
  const { batchesOfRows } = await import("../../shared/columns/ipc/rows.ts");
  const { field, INT64, UTF8 } = await import("../../shared/columns/types.ts");
  const fields = Object.entries(listing.columns).map(([name, kind]) => field(name, kind === "text" ? UTF8 : INT64));
  const rows = listing.rows.map((row) =>
    fields.map(({ name }) => (typeof row[name] === "number" ? BigInt(row[name]) : (row[name] ?? null))),
  );
  return writeResult({ fields, frames: batchesOfRows(fields, rows) }, { format });
}
