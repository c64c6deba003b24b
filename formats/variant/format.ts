import { makeColumn } from "../../shared/columns/column.ts";
import type { Caster } from "../../shared/columns/compute/cast.ts";
import { childFields, type DataType, type Field, isVariant, VARIANT } from "../../shared/columns/types.ts";
import { restrictTo } from "../../shared/predicate/rewrite.ts";
import { TrawlError } from "../../shared/runtime/errors.ts";
import type { Format, FormatFile } from "../format.ts";
import { storesVariants, unshredder } from "./unshred.ts";

/** Gives every variant one type, however its file has shredded it. */
export function withWholeVariants(format: Format): Format {
  return {
    ...format,
    async open(file, how) {
      const opened = await format.open(file, how);
      return opened.fields.some(({ type }) => holdsVariants(type)) ? wholeVariantsOf(opened, file.uri) : opened;
    },
  };
}

function holdsVariants(type: DataType): boolean {
  return isVariant(type) || childFields(type).some((child) => holdsVariants(child.type));
}

function wholeVariantsOf(stored: FormatFile, uri: string): FormatFile {
  const types = new Map(stored.fields.map(({ name, type }) => [name, type]));
  const isPlain = ({ path }: { path: readonly string[] }): boolean => !leadsToVariant(stored.fields, path);
  return {
    fields: stored.fields.map(wholeField),
    warnings: stored.warnings,
    farTimestamps: stored.farTimestamps,
    countRows: stored.countRows?.bind(stored),
    split: (targetBytes, predicate) => stored.split(targetBytes, restrictTo(predicate, isPlain)),
    async *read(request) {
      const casters = request.columns.map((name) => casterOf(types.get(name)));
      const predicate = request.predicate && restrictTo(request.predicate, isPlain);
      for await (const rows of stored.read({ ...request, predicate })) {
        const columns = rows.batch.columns.map((column, i) => {
          try {
            return casters[i](column);
          } catch (thrown) {
            if (!(thrown instanceof TrawlError)) throw thrown;
            throw new TrawlError(thrown.code, `${uri}, column "${request.columns[i]}": ${thrown.message}`);
          }
        });
        yield { ...rows, batch: { ...rows.batch, columns } };
      }
    },
  };
}

function leadsToVariant(fields: readonly Field[], [first, ...rest]: readonly string[]): boolean {
  const type = fields.find(({ name }) => name === first)?.type;
  if (type === undefined) return false;
  return rest.length === 0 || isVariant(type) ? holdsVariants(type) : leadsToVariant(childFields(type), rest);
}

function wholeField(stored: Field): Field {
  return { ...stored, type: wholeType(stored.type) };
}

/** A struct that only claims to be a variant is a struct. */
function wholeType(type: DataType): DataType {
  if (isVariant(type) && storesVariants(type)) return VARIANT;
  if (type.kind === "struct") return { kind: "struct", fields: type.fields.map(wholeField) };
  if (type.kind === "map") return { ...type, key: wholeField(type.key), value: wholeField(type.value) };
  return "item" in type ? { ...type, item: wholeField(type.item) } : type;
}

function casterOf(stored: DataType | undefined): Caster {
  if (stored === undefined || !holdsVariants(stored)) return (column) => column;
  const type = wholeType(stored);
  if (type === VARIANT) return unshredder(type);
  const casters = childFields(stored).map((child) => casterOf(child.type));
  return (column) =>
    makeColumn(type, column.length, { ...column, children: column.children.map((child, i) => casters[i](child)) });
}
