// The CREATE TABLE that `trawl schema --as doris` prints.

import { resolveColumn } from "../../shared/columns/schema/resolve.ts";
import type { DataType, Field } from "../../shared/columns/types.ts";
import { identifierTextLength, isIdentifier } from "../../shared/columns/values/identifiers.ts";
import { fractionDigits } from "../../shared/columns/values/text.ts";
import { invalidRequest, notSupported } from "../../shared/runtime/errors.ts";
import {
  booleanOption,
  checkOptionNames,
  choiceOption,
  invalidOption,
  type Options,
} from "../../shared/runtime/options.ts";
import { COMMIT_TS, ROW_KIND } from "../changes.ts";
import { quoteName } from "./table.ts";

const INTEGERS = ["TINYINT", "SMALLINT", "INT", "BIGINT", "LARGEINT"];
/** More takes a session variable that a Stream Load cannot set. */
const MAX_PRECISION = 38;
const MAX_SECOND_DIGITS = 6;
/** STRING cannot be a key. */
const KEY_TEXT = "VARCHAR(65533)";
const NO_KEY = /^(FLOAT|DOUBLE|ARRAY|MAP|STRUCT|JSON)/;

export function createTable(source: readonly Field[], options: Options): string {
  checkOptionNames(options, ["table", "key", "model", "sum", "sequence"]);
  const isChanges = source.some(({ name }) => name === ROW_KIND);
  const model =
    choiceOption(options, "model", ["unique", "duplicate", "aggregate"]) ??
    (options.sum ? "aggregate" : options.key || isChanges ? "unique" : "duplicate");
  const isMeta = ({ name }: Field): boolean => name === ROW_KIND || name === COMMIT_TS;
  const fields = isChanges && model !== "duplicate" ? source.filter((field) => !isMeta(field)) : source;
  const named = (list?: string): Field[] => [
    ...new Set(list?.split(",").map((name) => resolveColumn(name.trim(), fields))),
  ];
  const keys = options.key === undefined ? [defaultKey(fields, model)] : named(options.key);
  const sums = named(options.sum);
  const hasSequence = booleanOption(options, "sequence") ?? (model === "unique" && source.some(isMeta));
  if (hasSequence && model !== "unique") throw invalidOption("model", model, "unique for a table with a sequence");
  if (sums.length > 0 && model !== "aggregate") throw invalidOption("model", model, "aggregate for a table with sums");

  // Other columns may be null whatever the source says: a retraction may hold only its key.
  const valueColumn = (field: Field): string => {
    const aggregation = model !== "aggregate" ? "" : sums.includes(field) ? " SUM" : " REPLACE";
    return `${quoteName(field.name)} ${dorisType(field.type)}${aggregation} NULL`;
  };
  const columns = [...keys.map(keyColumn), ...fields.filter((field) => !keys.includes(field)).map(valueColumn)];
  const keyList = keys.map(({ name }) => quoteName(name)).join(", ");
  const lines = [
    `CREATE TABLE ${tableName(options.table ?? "db.table")} (`,
    columns.map((column) => `  ${column}`).join(",\n"),
    ")",
    `${model.toUpperCase()} KEY(${keyList})`,
    `DISTRIBUTED BY ${model === "duplicate" ? "RANDOM" : `HASH(${keyList})`} BUCKETS AUTO`,
    ...(hasSequence ? ['PROPERTIES ("function_column.sequence_type" = "BIGINT")'] : []),
  ];
  return `${lines.join("\n")};`;
}

function tableName(text: string): string {
  const [, database, table] = /^([^.]+)\.(.+)$/s.exec(text) ?? [];
  if (table === undefined) throw invalidOption("table", text, "DB.TABLE");
  return `${quoteName(database)}.${quoteName(table)}`;
}

/** A Duplicate table's key only sorts it. */
function defaultKey(fields: readonly Field[], model: string): Field {
  if (model !== "duplicate") throw invalidRequest(`The ${model} model needs a key: -t key=a,b.`);
  const key = fields.find(({ type }) => !NO_KEY.test(dorisType(type)));
  if (key) return key;
  throw notSupported("No column can be a key in Doris, which takes no floats or nested values for one.");
}

function keyColumn({ name, type, nullable }: Field): string {
  const sql = dorisType(type);
  if (NO_KEY.test(sql)) throw invalidRequest(`"${name}" is ${sql}, which cannot be a key in Doris.`);
  return `${quoteName(name)} ${sql === "STRING" ? KEY_TEXT : sql} ${nullable ? "NULL" : "NOT NULL"}`;
}

export function dorisType(type: DataType): string {
  if (isIdentifier(type)) return `VARCHAR(${identifierTextLength(type)})`;
  switch (type.kind) {
    case "bool":
      return "BOOLEAN";
    case "int":
      return INTEGERS[Math.log2(type.bits / 8) + (type.signed ? 0 : 1)];
    case "float":
      return type.bits === 64 ? "DOUBLE" : "FLOAT";
    case "decimal": {
      const scale = Math.max(type.scale, 0);
      const precision = Math.max(type.precision - type.scale, 0) + scale;
      return precision > MAX_PRECISION ? "STRING" : `DECIMAL(${precision},${scale})`;
    }
    case "date":
      return "DATE";
    case "timestamp":
      return `DATETIME(${Math.min(fractionDigits(type.unit), MAX_SECOND_DIGITS)})`;
    case "duration":
      return `DECIMAL(19,${fractionDigits(type.unit)})`;
    case "list":
    case "fixedList":
      return `ARRAY<${itemType(type.item.type)}>`;
    case "map":
      return `MAP<${itemType(type.key.type)},${itemType(type.value.type)}>`;
    case "struct":
      return type.annotation === "variant" ? "JSON" : structType(type.fields);
    default:
      return "STRING";
  }
}

/** Doris has no JSON inside a nested column. */
function itemType(type: DataType): string {
  const sql = dorisType(type);
  return sql === "JSON" ? "STRING" : sql;
}

function structType(fields: readonly Field[]): string {
  const names = fields.map(({ name }) => name.toLowerCase());
  // Doris could not tell such fields apart, and has no STRUCT without fields.
  if (names.length === 0 || new Set(names).size < names.length) return "JSON";
  return `STRUCT<${fields.map(({ type }, i) => `${quoteName(names[i])}:${itemType(type)}`).join(",")}>`;
}
