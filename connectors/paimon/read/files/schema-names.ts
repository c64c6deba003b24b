// A table that was migrated from Hive keeps the files that it had. Their names may be in another letter case, or be
// `_col0`, `_col1` and so on, which Hive's ORC files go by in place of names.
import type { FormatFile } from "../../../../formats/format.ts";
import type { DataType, Field } from "../../../../shared/columns/types.ts";
import { ALWAYS } from "../../../../shared/predicate/predicate.ts";
import { restrictTo } from "../../../../shared/predicate/rewrite.ts";
import { schemaMismatch } from "../../../../shared/runtime/errors.ts";

const POSITIONAL = /^_col(\d+)$/;

/** The name that `schema` has for a stored column; its own if there is none. */
export function schemaNameOf(stored: string, schema: readonly Field[], isCaseSensitive = false): string {
  if (schema.some(({ name }) => name === stored)) return stored;
  const alike = isCaseSensitive ? undefined : schema.find(({ name }) => name.toLowerCase() === stored.toLowerCase());
  return (alike ?? schema[Number(POSITIONAL.exec(stored)?.[1])])?.name ?? stored;
}

/** Only `fields` has the new names. Columns keep their stored types, whose children lie in the same order. */
export function withSchemaNames(contents: FormatFile, schema: readonly Field[], isCaseSensitive: boolean): FormatFile {
  const fields = renamed(contents.fields, schema, isCaseSensitive);
  if (fields === contents.fields) return contents;
  const storedName = (name: string): string => contents.fields[fields.findIndex((it) => it.name === name)].name;
  const isAsStored = (name: string): boolean => contents.fields.some((it) => it.name === name && fields.includes(it));
  return {
    fields,
    split: (targetBytes) => contents.split(targetBytes, ALWAYS),
    read: ({ columns, predicate, ...request }) =>
      contents.read({
        ...request,
        columns: columns.map(storedName),
        predicate: predicate && restrictTo(predicate, ({ path }) => isAsStored(path[0])),
      }),
  };
}

/** What needs no change is returned as it is, here and in each field. */
function renamed(stored: readonly Field[], schema: readonly Field[], isCaseSensitive: boolean): readonly Field[] {
  const [byName, storedNames] = [new Map(schema.map((it) => [it.name, it])), new Set(stored.map(({ name }) => name))];
  const claimed = new Map<string, string>();
  const fields = stored.map((field) => {
    const match = byName.has(field.name) ? field.name : schemaNameOf(field.name, schema, isCaseSensitive);
    const name = storedNames.has(match) ? field.name : match;
    const rival = claimed.get(name);
    if (rival !== undefined && rival !== field.name) {
      throw schemaMismatch(
        `A data file has the columns ${rival} and ${field.name}, and either could be the table's ${name}.`,
      );
    }
    claimed.set(name, field.name);
    const type = renamedWithin(field.type, byName.get(name)?.type, isCaseSensitive);
    return name === field.name && type === field.type ? field : { ...field, name, type };
  });
  return fields.every((field, i) => field === stored[i]) ? stored : fields;
}

function renamedWithin(stored: DataType, wanted: DataType | undefined, isCaseSensitive: boolean): DataType {
  const child = (own: Field, other: Field): Field => {
    const type = renamedWithin(own.type, other.type, isCaseSensitive);
    return type === own.type ? own : { ...own, type };
  };
  if (stored.kind === "struct" && wanted?.kind === "struct") {
    const fields = renamed(stored.fields, wanted.fields, isCaseSensitive);
    return fields === stored.fields ? stored : { ...stored, fields: [...fields] };
  }
  if (stored.kind === "map" && wanted?.kind === "map") {
    const [key, value] = [child(stored.key, wanted.key), child(stored.value, wanted.value)];
    return key === stored.key && value === stored.value ? stored : { ...stored, key, value };
  }
  if (!("item" in stored) || wanted === undefined || !("item" in wanted)) return stored;
  const item = child(stored.item, wanted.item);
  return item === stored.item ? stored : { ...stored, item };
}
