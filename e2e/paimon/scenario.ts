import type {
  InputRecord,
  PaimonType,
  Read,
  TableChange,
  TableDefinition,
  Value,
} from "../../testing/paimon/script.ts";

export interface Scenario {
  /** The release that writes and reads it, if not the newest. */
  release?: string;
  definition: TableDefinition;
  changes: TableChange[];
  reads: Record<string, Read>;
}

export function columns(types: Record<string, PaimonType>): TableDefinition["fields"] {
  return Object.entries(types).map(([name, type]) => ({ name, type }));
}

/** A commit of records that are written as a kind and then a value for each of `names`. */
export function commitOf(names: string[], ...records: [InputRecord["kind"], ...Value[]][]): TableChange {
  const named = (values: Value[]): InputRecord["row"] => Object.fromEntries(names.map((name, i) => [name, values[i]]));
  return { do: "write", records: records.map(([kind, ...values]) => ({ kind, row: named(values) })) };
}
