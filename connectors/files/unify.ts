import type { FileSchema } from "../../formats/format.ts";
import { commonTextType, settleTextType } from "../../formats/text/unify.ts";
import { commonType } from "../../shared/columns/compute/cast.ts";
import { formatType } from "../../shared/columns/schema/format-type.ts";
import { type DataType, type Field, field, isVariant, sameType } from "../../shared/columns/types.ts";
import { TrawlError } from "../../shared/runtime/errors.ts";
import { adviseOnePartition } from "./partitions.ts";
import { speltLike } from "./spellings.ts";

/**
 * The columns of all the files, by name in first-seen order, each nullable and of a type that holds every file's values.
 * Inferred types are only guesses at text, so they can also meet in a type that no cast leads to.
 */
export function unify(schemas: readonly FileSchema[], areInferred: boolean): Field[] {
  const columns = new Map<string, { type: DataType; uri: string }>();
  for (const { uri, fields } of schemas) {
    for (const { name, type: stored } of fields) {
      const seen = columns.get(name);
      // The keys inside a JSON object are often data, so their letter case counts.
      const type = seen === undefined || areInferred ? stored : speltLike(stored, seen.type);
      if (seen !== undefined && areInferred && sameType(seen.type, type)) continue;
      const common = seen === undefined ? type : (areInferred ? commonTextType : commonType)(seen.type, type);
      if (common === undefined) {
        throw new TrawlError(
          "SCHEMA_MISMATCH",
          `Column "${name}" is ${formatType(seen?.type ?? type)} in ${seen?.uri} but ${formatType(type)} in ${uri}, ` +
            `and no type holds both exactly. Scan these files apart.${adviseOnePartition(seen?.uri ?? uri, uri)}`,
        );
      }
      columns.set(name, { type: common, uri: seen !== undefined && sameType(seen.type, common) ? seen.uri : uri });
    }
  }
  return [...columns].map(([name, { type }]) => nullable(field(name, areInferred ? settleTextType(type) : type)));
}

/** A file whose footer was not read may have nulls anywhere. */
function nullable({ name, type }: Field): Field {
  if (isVariant(type)) return field(name, type);
  if (type.kind === "struct") return field(name, { ...type, fields: type.fields.map(nullable) });
  if (type.kind === "list" || type.kind === "fixedList") return field(name, { ...type, item: nullable(type.item) });
  return field(name, type.kind === "map" ? { ...type, value: nullable(type.value) } : type);
}
