import { type DataType, type Field, field, sameType } from "../../shared/columns/types.ts";

/** The entry of the `schema` option for each of a file's names: an exact match, else one in another letter case. */
export function declaredFor(names: readonly string[], schema: readonly Field[]): (Field | undefined)[] {
  const present = new Set(names);
  const exact = new Map(schema.map((entry) => [entry.name, entry]));
  const loose = new Map(
    schema.filter(({ name }) => !present.has(name)).map((entry) => [entry.name.toLowerCase(), entry]),
  );
  return names.map((name) => exact.get(name) ?? loose.get(name.toLowerCase()));
}

/** Tells whether `schema` gave a planned column its type. A plan may have one column under several spellings. */
export function declaredTest(schema: readonly Field[]): (column: Field) => boolean {
  const exact = new Set(schema.map(({ name }) => name));
  const loose = new Map(schema.map(({ name, type }) => [name.toLowerCase(), type]));
  return ({ name, type }) => {
    const stated = loose.get(name.toLowerCase());
    return exact.has(name) || (stated !== undefined && sameType(stated, type));
  };
}

/** A file's columns, as declared or else as inferred, and then the declared ones that its sample did not show. */
export function withDeclared(
  names: readonly string[],
  schema: readonly Field[],
  infer: (column: number) => DataType,
): Field[] {
  const declared = declaredFor(names, schema);
  const used = new Set(declared);
  return [
    ...names.map((name, column) => field(name, declared[column]?.type ?? infer(column))),
    ...schema.filter((entry) => !used.has(entry)).map(({ name, type }) => field(name, type)),
  ];
}
