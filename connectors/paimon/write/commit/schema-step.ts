// The schema that a commit's files are stored under: the planned one, or one that the commit creates.
import { isDeepStrictEqual } from "node:util";
import { bufferOf } from "../../../../shared/columns/column.ts";
import { schemaMismatch, TrawlError } from "../../../../shared/runtime/errors.ts";
import { joinUri } from "../../../../shared/storage/uri.ts";
import type { Branch } from "../../metadata/branch.ts";
import type { TableSchema } from "../../model/schema.ts";
import { checkWritable, layoutDifference } from "../options.ts";
import type { AddedColumn, WritableHome, WriteSpec } from "../spec.ts";
import { nextSchemaFile, schemaFile, typeJson } from "./schema-file.ts";

export interface SchemaStep {
  /** That of the load's files. */
  readonly fileSchemaId: number;
  /** That of the snapshot. */
  readonly latestId: number;
  /** To be stored just before the snapshot, so that a failure leaves no table or column behind. */
  readonly file?: { readonly uri: string; readonly bytes: Uint8Array };
}

/**
 * Columns may have been added or renamed since the load was planned: readers follow the id of each file's schema.
 * Undefined if it has asked a catalog for the new columns, and so must be called again with what the catalog says then.
 */
export async function schemaStep(spec: WriteSpec, branch: Branch, home: WritableHome): Promise<SchemaStep | undefined> {
  const { root, schema, creates, addedColumns } = spec;
  const uriOf = (id: number): string => joinUri(root, "schema", `schema-${id}`);
  const latest = await branch.latestSchema();
  if (latest === undefined) {
    if (creates) return { fileSchemaId: 0, latestId: 0, file: { uri: uriOf(0), bytes: schemaFile(schema) } };
    throw new TrawlError("OUTPUT_FAILED", `${root} was dropped during the load.`);
  }
  checkWritable(latest, root);
  const changedWith = (what: string): TrawlError =>
    schemaMismatch(`During the load, ${root} was ${creates ? "created" : "changed"} with ${what}. Run the load again.`);
  const option = layoutDifference(schema.options, latest.options);
  const lastId = addedColumns === undefined ? schema.id : latest.id;
  for (let id = schema.id; id <= lastId; id++) {
    if (!hasSameColumns(await branch.schema(id), schema)) continue;
    if (option !== undefined) throw changedWith(`another ${option}`);
    return { fileSchemaId: id, latestId: latest.id };
  }
  if (addedColumns === undefined || !hasSameColumns(await branch.schema(schema.id), latest)) {
    throw changedWith("other columns or partitions");
  }
  if (option !== undefined) throw changedWith(`another ${option}`);
  if (home.committer !== undefined) return addThroughCatalog(home.committer, addedColumns);
  const bytes = nextSchemaFile(bufferOf(await home.storage.readAll(uriOf(latest.id))).toString(), addedColumns);
  return { fileSchemaId: latest.id + 1, latestId: latest.id + 1, file: { uri: uriOf(latest.id + 1), bytes } };
}

async function addThroughCatalog(
  committer: NonNullable<WritableHome["committer"]>,
  added: readonly AddedColumn[],
): Promise<undefined> {
  await committer.addColumns(added.map(({ path, type }) => ({ fieldNames: path, dataType: typeJson(type) })));
}

/** Ids do not count: whoever stores a schema chooses them, and a file's columns are found by their names in it. */
function hasSameColumns(a: TableSchema, b: TableSchema): boolean {
  const shape = ({ fields, partitionKeys, primaryKeys }: TableSchema): unknown =>
    JSON.parse(JSON.stringify([fields, partitionKeys, primaryKeys], (key, value) => (key === "id" ? 0 : value)));
  return isDeepStrictEqual(shape(a), shape(b));
}
