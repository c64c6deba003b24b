import type { DataType, Field, TimeUnit } from "../../../shared/columns/types.ts";
import { choiceOption, type Options } from "../../../shared/runtime/options.ts";
import type { FieldPath } from "../../format.ts";
import { geoOf } from "../../geo.ts";
import { type Rebases, rebaseFor, rebasesOf } from "../../rebase.ts";
import type { Ticks } from "../../wide-timestamps.ts";
import { type KeyValues, sparkVersionOf, usesWriterMetadata } from "../../writer-metadata.ts";
import { Physical } from "../leaf-type.ts";
import type { Leaf, Schema, SchemaNode } from "../schema.ts";
import { ARROW_SCHEMA } from "./arrow-schema.ts";
import { PLAIN_GEOMETRY } from "./geoparquet.ts";
import type { Hint } from "./hint.ts";
import { hintOf, TIMEDELTA_UNIT } from "./sources.ts";

/** Chooses the unit of an INT96 column, given the one that its writer held it in. */
export type Int96Chooser = (leaf: Leaf, path: FieldPath, writerUnit: TimeUnit | undefined) => Ticks;

interface Writer {
  readonly rebases: Rebases;
  readonly int96: Int96Chooser;
}

/** The schema with the types, calendar and zone that the footer's metadata gives its columns. */
export function withWriterMetadata(
  schema: Schema,
  metadata: KeyValues,
  createdBy: string,
  options: Options,
  int96: Int96Chooser,
): Schema {
  if (!usesWriterMetadata(options)) return refineSchema(schema, undefined, { rebases: {}, int96 });
  const unit = choiceOption(options, TIMEDELTA_UNIT, ["s", "ms", "us", "ns"]);
  const sparkUnit = sparkVersionOf(metadata) === undefined ? undefined : "us";
  const writer: Writer = {
    rebases: rebasesOf(metadata),
    int96: (leaf, path, writerUnit) => int96(leaf, path, writerUnit ?? sparkUnit),
  };
  try {
    return refineSchema(schema, hintOf(metadata, createdBy, unit), writer);
  } catch (thrown) {
    if (!(thrown instanceof RangeError)) throw thrown;
    // Parquet's own types are still true of the values.
    const withoutArrowSchema: KeyValues = { get: (key) => (key === ARROW_SCHEMA ? undefined : metadata.get(key)) };
    return refineSchema(schema, hintOf(withoutArrowSchema, createdBy, unit), writer);
  }
}

function refineSchema(schema: Schema, root: Hint | undefined, writer: Writer): Schema {
  const hasInt96 = schema.leaves.some(({ physical }) => physical === Physical.INT96);
  if (root === undefined && !hasInt96 && !Object.values(writer.rebases).some(Boolean)) return schema;
  const table: DataType = { kind: "struct", fields: [] };
  const columns = schema.columns.map((node, i) =>
    refineNode(node, [node.field.name], root?.child(table, i, node.field.name), writer),
  );
  if (columns.every((column, i) => column === schema.columns[i])) return schema;
  return { columns, leaves: columns.flatMap((column) => column.leaves) };
}

/** `isEntry` marks the struct between a map and its keys and values, which a path passes over. */
function refineNode(
  node: SchemaNode,
  path: FieldPath,
  hint: Hint | undefined,
  writer: Writer,
  isEntry = false,
): SchemaNode {
  const stored = node.field.type;
  if (node.children.length === 0) {
    const leaf = refineLeaf(node.leaves[0], path, hint, writer);
    if (leaf === node.leaves[0]) return node;
    const metadata = geoOf(leaf.type) && !geoOf(stored) && { metadata: { [PLAIN_GEOMETRY]: "true" } };
    return { ...node, field: { ...node.field, type: leaf.type, ...metadata }, leaves: [leaf] };
  }
  const isMap = stored.kind === "map";
  const children = node.children.map((child, i) => {
    const step = stored.kind === "struct" && !isEntry ? child.field.name : i;
    return refineNode(child, isMap ? path : [...path, step], hint?.child(stored, i, child.field.name), writer, isMap);
  });
  const type = withChildren(stored, children);
  const field = { ...node.field, type: hint?.refine(type) ?? type };
  return { ...node, field, children, leaves: children.flatMap((child) => child.leaves) };
}

function refineLeaf(leaf: Leaf, path: FieldPath, hint: Hint | undefined, writer: Writer): Leaf {
  if (leaf.unknown !== undefined) return leaf;
  const stored = leaf.type;
  if (leaf.physical === Physical.INT96 && stored.kind === "timestamp") {
    const int96 = writer.int96(leaf, path, hint?.timestampUnit);
    return { ...leaf, type: { kind: "timestamp", unit: int96.unit }, int96, rebase: writer.rebases.int96 };
  }
  if (hint?.unknown !== undefined && stored.kind === "time") return { ...leaf, unknown: hint.unknown };
  const type = hint?.refine(stored) ?? stored;
  const rebase = rebaseFor(stored, writer.rebases);
  if (type === stored && rebase === undefined) return leaf;
  const storesMillis = "unit" in stored && "unit" in type && stored.unit === "ms" && type.unit === "s";
  return { ...leaf, type, rebase, storesMillis };
}

function withChildren(type: DataType, children: readonly SchemaNode[]): DataType {
  const fieldsOf = (nodes: readonly SchemaNode[]): Field[] => nodes.map((node) => node.field);
  if (type.kind === "struct") return { ...type, fields: fieldsOf(children) };
  if (type.kind !== "map") return { kind: "list", item: children[0].field };
  const [key, value] = fieldsOf(children[0].children);
  return { kind: "map", key, value };
}
