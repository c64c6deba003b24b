import { type Field, field, INT64 } from "../../../shared/columns/types.ts";
import { notFound, notSupported } from "../../../shared/runtime/errors.ts";
import { holdsDates, type SqlColumn, sqlColumn, type ZeroDates } from "../columns.ts";
import { nameOf, type TidbAddress } from "./address.ts";
import type { Session } from "./session.ts";
import { quoteText, tableSql } from "./sql.ts";

const ROW_ID: SqlColumn = { name: "_tidb_rowid", sqlType: "bigint", type: INT64 };
const UNKNOWN_COLUMN = 1054;

interface Columns {
  readonly columns: readonly SqlColumn[];
  readonly fields: readonly Field[];
  readonly primaryKey: readonly string[];
  /** Virtual generated columns, which a feed does not carry. */
  readonly hiddenFields: readonly Field[];
}

/** A whole table, or one partition. */
export interface Part {
  readonly partition?: string;
  /** From the server's statistics, which may be old. */
  readonly bytes: number;
}

export async function describeColumns(session: Session, address: TidbAddress, zeroDates: ZeroDates): Promise<Columns> {
  const described = (await session.query(`SHOW COLUMNS FROM ${tableSql(address)}`)).map(
    ([name, declared, nullable, index, , extra]) => {
      const [, sqlType = declared, first = 0, second = first] = /^(\w+)(?:\((\d+)(?:,(\d+))?\))?/.exec(declared) ?? [];
      const unsigned = declared.includes(" unsigned");
      const column = sqlColumn(name, { sqlType, unsigned, precision: Number(first), scale: Number(second) });
      const mayBeNull = nullable !== "NO" || (zeroDates === "null" && holdsDates(column.type));
      return {
        column,
        field: field(name, column.type, mayBeNull),
        isKey: index === "PRI",
        isVirtual: /VIRTUAL/i.test(extra),
      };
    },
  );
  return {
    columns: described.map(({ column }) => column),
    fields: described.filter(({ isVirtual }) => !isVirtual).map(({ field }) => field),
    primaryKey: described.filter(({ isKey }) => isKey).map(({ field }) => field.name),
    hiddenFields: described.filter(({ isVirtual }) => isVirtual).map(({ field }) => field),
  };
}

/** What TiKV stores the rows by, so that a range of it is read in order with no sort and no index. */
export async function findKey(
  session: Session,
  address: TidbAddress,
  columns: readonly SqlColumn[],
): Promise<SqlColumn[]> {
  const table = tableSql(address);
  try {
    await session.query(`SELECT ${ROW_ID.name} FROM ${table} LIMIT 0`);
    return [ROW_ID];
  } catch (error) {
    if (((error as Error).cause as { errno?: number } | undefined)?.errno !== UNKNOWN_COLUMN) throw error;
  }
  const key = (await session.query(`SHOW INDEX FROM ${table}`))
    .filter(([, , index]) => index === "PRIMARY")
    .sort((a, b) => Number(a[3]) - Number(b[3]))
    .flatMap(([, , , , name]) => columns.filter((column) => column.name === name));
  if (key.length > 0) return key;
  const problem = `${nameOf(address)} is a view, or another thing with no key by which to resume a read.`;
  throw notSupported(`${problem} Scan the tables behind it.`);
}

/** Row ids may repeat across partitions, so each is read by itself. */
export async function findParts(session: Session, address: TidbAddress): Promise<Part[]> {
  // TiDB finds a table by its name in any letter case, but information_schema may compare exactly.
  const [database, table] = [address.database, address.table].map((name = "") => `LOWER(${quoteText(name)})`);
  const parts = "SELECT PARTITION_NAME, DATA_LENGTH FROM information_schema.PARTITIONS";
  const rows = await session.query(
    `${parts} WHERE LOWER(TABLE_SCHEMA) = ${database} AND LOWER(TABLE_NAME) = ${table} ORDER BY PARTITION_ORDINAL_POSITION`,
  );
  if (rows.length === 0) throw notFound(`information_schema does not list ${nameOf(address)}.`);
  return rows.map(([name, bytes]) => ({ partition: name || undefined, bytes: Number(bytes) }));
}
