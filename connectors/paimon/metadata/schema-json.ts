import { MAX_NESTING } from "../../../shared/columns/types.ts";
import { corruptData, limitExceeded, notSupported, type TrawlError } from "../../../shared/runtime/errors.ts";
import type { TableSchema } from "../model/schema.ts";
import { isPlainRoot, MAX_LENGTH, type PaimonField, type PaimonType } from "../model/types.ts";
import type { MetadataJson } from "./json.ts";

export const SCHEMA_VERSION = 3;

/** Writers often leave their storage credentials among the options. Those under `fields.` only name columns. */
const SECRET_OPTION = /^(?!fields\.).*(secret|password|token|credential|access.?key|account.?key)/i;

const ALIASES: Readonly<Record<string, string>> = { INTEGER: "INT", NUMERIC: "DECIMAL", DEC: "DECIMAL" };

/** A schema file. */
export function parseSchemaFile(json: MetadataJson): TableSchema {
  const oldDefaults = oldDefaultsOf(json);
  const schema = parseSchema(json, json.number("id"));
  return { ...schema, options: { ...oldDefaults, ...schema.options } };
}

/** All the options of a schema file, with stars for the values of secrets. */
export function shownOptions(json: MetadataJson): TableSchema["options"] {
  const options = Object.entries({ ...oldDefaultsOf(json), ...json.textMap("options") });
  return Object.fromEntries(options.map(([name, value]) => [name, SECRET_OPTION.test(name) ? "***" : value]));
}

function oldDefaultsOf(json: MetadataJson): TableSchema["options"] {
  const version = json.version(SCHEMA_VERSION);
  return { ...(version <= 1 && { bucket: "1" }), ...(version <= 2 && { "file.format": "orc" }) };
}

/** What a schema file and a REST catalog's answer have in common. */
export function parseSchema(json: MetadataJson, id: number): TableSchema {
  const fields = parseFields(json, 0);
  const [partitionKeys, primaryKeys] = [json.texts("partitionKeys"), json.texts("primaryKeys")];
  const stray = [...partitionKeys, ...primaryKeys].find((key) => !fields.some(({ name }) => name === key));
  if (stray !== undefined) throw corruptData(`${json.origin} has a key ${stray} but no such column.`);
  const options = Object.entries(json.textMap("options")).filter(([name]) => !SECRET_OPTION.test(name));
  return { id, fields, partitionKeys, primaryKeys, options: Object.fromEntries(options) };
}

function parseFields(json: MetadataJson, depth: number): PaimonField[] {
  return json.objects("fields").map((field) => ({
    id: field.number("id"),
    name: field.text("name"),
    type: parseType(field, "type", depth),
    ...(field.has("defaultValue") && { hasDefault: true }),
  }));
}

function parseType(parent: MetadataJson, key: string, depth: number): PaimonType {
  if (depth > MAX_NESTING) throw limitExceeded(`${parent.origin} nests types more than ${MAX_NESTING} deep.`);
  if (typeof parent.raw(key) === "string") return parseAtomicType(parent.text(key), parent.origin);
  const json = parent.object(key);
  const text = json.text("type");
  const nullable = !text.includes("NOT NULL");
  const root = /^[A-Z]*/.exec(text)?.[0];
  const inner = (name: string): PaimonType => parseType(json, name, depth + 1);
  switch (root) {
    case "ARRAY":
    case "MULTISET":
      return { root, nullable, element: inner("element") };
    case "VECTOR":
      return { root, nullable, element: inner("element"), length: json.number("length") };
    case "MAP":
      return { root, nullable, key: inner("key"), value: inner("value") };
    case "ROW":
      return { root, nullable, fields: parseFields(json, depth + 1) };
    default:
      throw unknownType(text, json.origin);
  }
}

/** SQL text such as `DECIMAL(10, 2) NOT NULL`. */
export function parseAtomicType(text: string, origin: string): PaimonType {
  const parts =
    /^(\w+)(?: PRECISION)? ?(?:\((.*)\))?( WITH LOCAL TIME ZONE)?(?: WITHOUT TIME ZONE)?( NOT)?(?: NULL)?$/.exec(
      text.trim().toUpperCase().replace(/\s+/g, " "),
    );
  if (parts === null) throw unknownType(text, origin);
  const root = ALIASES[parts[1]] ?? parts[1];
  const nullable = parts[4] === undefined;
  if (isPlainRoot(root)) return { root, nullable };
  const [first, second]: (number | undefined)[] = parts[2]?.split(",").map(Number) ?? [];
  if (Number.isNaN(first) || Number.isNaN(second)) throw unknownType(text, origin);
  switch (root) {
    case "STRING":
      return { root: "VARCHAR", nullable, length: MAX_LENGTH };
    case "BYTES":
      return { root: "VARBINARY", nullable, length: MAX_LENGTH };
    case "CHAR":
    case "VARCHAR":
    case "BINARY":
    case "VARBINARY":
      return { root, nullable, length: first ?? 1 };
    case "DECIMAL":
      return { root, nullable, precision: first ?? 10, scale: second ?? 0 };
    case "TIME":
      return { root, nullable, precision: first ?? 0 };
    case "TIMESTAMP":
    case "TIMESTAMP_LTZ":
      return { root: parts[3] === undefined ? root : "TIMESTAMP_LTZ", nullable, precision: first ?? 6 };
    default:
      throw unknownType(text, origin);
  }
}

function unknownType(text: string, origin: string): TrawlError {
  return notSupported(`${origin} has a column of type ${text}, which trawl does not read.`);
}
