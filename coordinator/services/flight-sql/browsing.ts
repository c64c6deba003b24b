// Flight SQL's commands about the catalogs. Drivers compare their columns with the standard's, nullability included.
import type { FlightData } from "../../../proto/generated/arrow/flight/protocol/FlightData.ts";
import { resultColumn } from "../../../query/columns/from-engine.ts";
import { inputColumn } from "../../../query/columns/to-engine.ts";
import { batchesOfRows, type Row } from "../../../shared/columns/ipc/rows.ts";
import { BINARY, type DataType, type Field, field, INT32, UTF8 } from "../../../shared/columns/types.ts";
import { flightStream, schemaBytes } from "../../../shared/grpc/flight-data.ts";
import { TrawlError } from "../../../shared/runtime/errors.ts";
import {
  type BrowsedSchema,
  type BrowsedTable,
  type BrowseQuery,
  patternOfName,
} from "../../planning/catalog-browsing.ts";
import type { Catalogs } from "../../planning/catalogs.ts";
import { jdbcField } from "./jdbc-types.ts";
import { decode, type SqlMessage, sqlProto } from "./messages.ts";

const UINT8: DataType = { kind: "int", bits: 8, signed: false };
const required = (name: string, type = UTF8): Field => field(name, type, false);
const tableColumns = (prefix = ""): Field[] => [
  field(`${prefix}catalog_name`, UTF8),
  field(`${prefix}db_schema_name`, UTF8),
  required(`${prefix}table_name`),
];
const FOREIGN_KEY_FIELDS = [
  ...["pk_", "fk_"].flatMap((side) => [...tableColumns(side), required(`${side}column_name`)]),
  required("key_sequence", INT32),
  field("fk_key_name", UTF8),
  field("pk_key_name", UTF8),
  required("update_rule", UINT8),
  required("delete_rule", UINT8),
];

export interface BrowsingContext {
  readonly catalogs: Catalogs;
  readonly isJava: boolean;
  browse(query: BrowseQuery): Promise<BrowsedSchema[]>;
}

/** Its fields are known at once, and the sources are asked only for its rows. */
export interface Listing {
  readonly fields: readonly Field[];
  rows(): Promise<readonly Row[]>;
}

export function listingOf({ name, body }: SqlMessage, context: BrowsingContext): Listing | undefined {
  switch (name) {
    case "CommandGetCatalogs":
      return oneColumn("catalog_name", Object.keys(context.catalogs).sort());
    case "CommandGetTableTypes":
      return oneColumn("table_type", ["TABLE", "VIEW"]);
    case "CommandGetDbSchemas":
      return schemas(body, context);
    case "CommandGetTables":
      return tables(body, context);
    case "CommandGetPrimaryKeys":
      return primaryKeys(body, context);
    case "CommandGetImportedKeys":
    case "CommandGetExportedKeys":
    case "CommandGetCrossReference":
      return { fields: FOREIGN_KEY_FIELDS, rows: async () => [] };
    default:
      return undefined;
  }
}

export async function* listingStream({ fields, rows }: Listing): AsyncGenerator<FlightData> {
  yield* flightStream(fields, batchesOfRows(fields, await rows()));
}

function oneColumn(name: string, values: readonly string[]): Listing {
  return { fields: [required(name)], rows: async () => values.map((value) => [value]) };
}

function schemas(body: Buffer, { browse }: BrowsingContext): Listing {
  const { catalog, dbSchemaFilterPattern: schemaPattern } = decode(sqlProto.CommandGetDbSchemas, body);
  return {
    fields: [field("catalog_name", UTF8), required("db_schema_name")],
    rows: async () =>
      (await browse({ catalog, schemaPattern, depth: "schemas" })).map((schema) => [schema.catalog, schema.name]),
  };
}

function tables(body: Buffer, { browse, isJava }: BrowsingContext): Listing {
  const { catalog, tableTypes, includeSchema, ...patterns } = decode(sqlProto.CommandGetTables, body);
  const { dbSchemaFilterPattern: schemaPattern, tableNameFilterPattern: tablePattern } = patterns;
  const rows = async (): Promise<Row[]> => {
    const found = await browse({ catalog, schemaPattern, tablePattern, depth: includeSchema ? "columns" : "tables" });
    return tablesIn(found).flatMap(({ names, table }) => {
      const type = table.isView ? "VIEW" : "TABLE";
      if (tableTypes.length > 0 && !tableTypes.includes(type)) return [];
      if (!includeSchema) return [[...names, type]];
      if (table.failure && [table.name, patternOfName(table.name)].includes(tablePattern ?? ""))
        throw TrawlError.fromData(table.failure);
      const fields = (table.outline?.fields ?? []).map(asQueried);
      return [[...names, type, schemaBytes(isJava ? fields.map(jdbcField) : fields)]];
    });
  };
  const schema = includeSchema ? [required("table_schema", BINARY)] : [];
  return { fields: [...tableColumns(), required("table_type"), ...schema], rows };
}

function primaryKeys(body: Buffer, { browse }: BrowsingContext): Listing {
  const { catalog, dbSchema, table: name } = decode(sqlProto.CommandGetPrimaryKeys, body);
  const patterns = { schemaPattern: dbSchema && patternOfName(dbSchema), tablePattern: patternOfName(name) };
  const rows = async (): Promise<Row[]> =>
    tablesIn(await browse({ catalog, ...patterns, depth: "columns" })).flatMap(({ names, table }) => {
      if (table.failure) throw TrawlError.fromData(table.failure);
      return (table.outline?.primaryKey ?? []).map((column, i) => [...names, column, `${name}_pkey`, BigInt(i + 1)]);
    });
  const key = [required("column_name"), field("key_name", UTF8), required("key_sequence", INT32)];
  return { fields: [...tableColumns(), ...key], rows };
}

function tablesIn(found: readonly BrowsedSchema[]): { names: string[]; table: BrowsedTable }[] {
  return found.flatMap(({ catalog, name, tables }) =>
    tables.map((table) => ({ names: [catalog, name, table.name], table })),
  );
}

/** With the type that a query gives the column, such as text for an ObjectId. One that SQL refuses keeps its own. */
function asQueried(column: Field): Field {
  const { type, refusal } = inputColumn(column, column.name);
  return field(
    column.name,
    refusal === undefined ? resultColumn(type, column.name).type : column.type,
    column.nullable,
  );
}
