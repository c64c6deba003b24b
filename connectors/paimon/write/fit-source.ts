// Settles the schema that a load writes, and which of the source's columns feeds each of its columns.
import { findColumn } from "../../../shared/columns/schema/resolve.ts";
import { invalidRequest } from "../../../shared/runtime/errors.ts";
import type { Options } from "../../../shared/runtime/options.ts";
import { COMMIT_TS } from "../../changes.ts";
import type { TargetRequest } from "../../target.ts";
import { hasPrimaryKey, type TableSchema } from "../model/schema.ts";
import { listOption } from "../model/stored-options.ts";
import { SEQUENCE_NUMBER } from "../model/system-fields.ts";
import { toField } from "../model/types.ts";
import { isNewColumn, withAddedColumns } from "./added-columns.ts";
import { changeColumns } from "./change-columns.ts";
import { inputsOf, matchColumns, type OfferedColumn } from "./columns.ts";
import { checkFollowable, checkFollowablePartitions } from "./followable.ts";
import { newSchema, RESERVED_NAME } from "./new-table.ts";
import { COLUMN_LISTS, checkWritable, layoutDifference, tableOptions, writeSettings } from "./options.ts";
import type { WriteSpec } from "./spec.ts";
import { statsMode } from "./statistics.ts";
import { checkUpkeepOptions } from "./upkeep-options.ts";

export interface Fit extends Pick<WriteSpec, "schema" | "options" | "sources" | "changes" | "addedColumns"> {
  /** The source's columns that are stored. */
  readonly inputs: readonly OfferedColumn[];
}

export function fitSource(load: TargetRequest, request: Options, stored: TableSchema | undefined, table: string): Fit {
  const { fields, changeKey } = load;
  if (stored !== undefined) checkExisting(stored, request, table);
  const given = stored === undefined ? tableOptions(request) : optionsFor(stored, request);
  const asked = "primary-key" in request ? listOption(request, "primary-key") : changeKey;
  const primaryKey = stored?.primaryKeys ?? asked ?? [];
  const takesChanges = primaryKey.length > 0 || changeKey !== undefined;
  const stray = ["sequence-column", "sequence-value"].find((name) => !takesChanges && name in request);
  if (stray !== undefined) throw invalidRequest(`${stray} is for tables with a primary key.`);
  const changes = takesChanges ? changeColumns(fields, request) : undefined;
  const offered = inputsOf(fields, listOption(request, "blob-field"));
  const isStored = (input: OfferedColumn): boolean => {
    if (changes === undefined || (stored !== undefined && !isNewColumn(input, offered, stored))) return true;
    // An audit log may show the sequence numbers of its own table.
    if (input.source === changes.kind || (changes.kind !== undefined && input.name === SEQUENCE_NUMBER.name))
      return false;
    const isOrder = input.source === changes.order;
    const areChanges = isOrder || changes.kind !== undefined || changeKey !== undefined;
    const isOnlyOrder = input.name === COMMIT_TS ? areChanges : isOrder && RESERVED_NAME.test(input.name);
    // A column of nothing but nulls has no type yet, and loses nothing by waiting for one.
    if (stored !== undefined) return !isOnlyOrder && input.type.kind !== "null";
    return !isOnlyOrder || listOption(given, "sequence.field").includes(input.name);
  };
  const inputs = offered.filter(isStored);
  if (stored === undefined) checkFollowablePartitions(listOption(request, "partition-by"), load);
  const { schema, added } =
    stored !== undefined && takesChanges
      ? withAddedColumns(stored, inputs, table)
      : {
          schema: stored ?? newSchema(inputs, { partitionBy: listOption(request, "partition-by"), primaryKey }, given),
          added: [],
        };
  checkWritable(schema, table);
  if (changeKey !== undefined && hasPrimaryKey(schema)) checkFollowable(schema, load, table);
  const options = stored === undefined ? schema.options : { ...schema.options, ...given };
  writeSettings(schema, options);
  if (takesChanges || stored === undefined) checkUpkeepOptions(options);
  for (const field of schema.fields) statsMode(field, options);
  const sources = matchColumns(inputs, schema, table);
  return { inputs, schema, options, sources, changes, addedColumns: added.length > 0 ? added : undefined };
}

function checkExisting(schema: TableSchema, request: Options, table: string): void {
  checkWritable(schema, table);
  const differs = (option: string, names: readonly string[]): boolean =>
    option in request && String(namesIn(schema, listOption(request, option))) !== String(names);
  if (differs("partition-by", schema.partitionKeys)) {
    const keys = schema.partitionKeys.join(", ") || "nothing";
    throw invalidRequest(`${table} is partitioned by ${keys}, which partition-by cannot change.`);
  }
  if (differs("primary-key", schema.primaryKeys)) {
    const key = hasPrimaryKey(schema) ? `the primary key (${schema.primaryKeys.join(", ")})` : "no primary key";
    throw invalidRequest(`${table} has ${key}, which primary-key cannot change.`);
  }
  const changed = layoutDifference(schema.options, { ...schema.options, ...optionsFor(schema, request) });
  if (changed !== undefined) {
    throw invalidRequest(`${table} exists with another ${changed}, which a load cannot change.`);
  }
}

/** The request's table options, with the columns that they name as the table spells them. */
function optionsFor(schema: TableSchema, request: Options): Options {
  const lists = COLUMN_LISTS.filter((name) => name in request);
  const spelled = lists.map((name) => [name, namesIn(schema, listOption(request, name)).join()]);
  return { ...tableOptions(request), ...Object.fromEntries(spelled) };
}

/** As the table spells them. */
function namesIn({ fields }: TableSchema, names: readonly string[]): string[] {
  const columns = fields.map(toField);
  return names.map((name) => findColumn(name, columns)?.name ?? name);
}
