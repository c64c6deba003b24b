import { invalidRequest, notFound, notSupported } from "../../../shared/runtime/errors.ts";
import { booleanOption, bytesOption, checkOptionNames, integerOption } from "../../../shared/runtime/options.ts";
import type { Access } from "../../../shared/storage/open-storage.ts";
import type { Entry, Source, SourceRequest, Table } from "../../source.ts";
import { ZERO_DATES, zeroDatesOption } from "../columns.ts";
import { timestampOption } from "../timestamps.ts";
import { checkAllowed, nameOf, parseAddress } from "./address.ts";
import { describeColumns } from "./describe.ts";
import { holdSnapshot } from "./hold.ts";
import { planRanges } from "./plan.ts";
import { readRange } from "./read.ts";
import { type Server, Session } from "./session.ts";
import type { TableSpec, TableUnit } from "./spec.ts";
import { quoteName } from "./sql.ts";

const OPTIONS = ["tidb.password", "tidb.tls", "tidb.timeout", "tidb.snapshot-ts", "tidb.split-size", ZERO_DATES];
const TIMEOUT_SECONDS = 300;
const MAX_TIMEOUT_SECONDS = 86_400;

export const tidb: Source<TableSpec, TableUnit> = { open, read: readRange, hold: holdSnapshot, list };

function serverOf(source: string, { options, allow }: Access): Server {
  checkOptionNames(options, OPTIONS);
  const address = parseAddress(source);
  checkAllowed(address, allow);
  return {
    ...address,
    // A server with an allow list does not lend its own password to requests.
    password: address.password ?? (options["tidb.password"] ?? (allow ? undefined : process.env.TIDB_PASSWORD))?.trim(),
    tls: booleanOption(options, "tidb.tls") ?? false,
    timeoutMs: 1000 * Math.min(integerOption(options, "tidb.timeout", 1) ?? TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS),
  };
}

async function open({ sources }: SourceRequest, access: Access): Promise<Table<TableSpec, TableUnit>> {
  const server = serverOf(sources[0], access);
  if (server.table === undefined) {
    throw invalidRequest("The TiDB source names no table. End its path in /DATABASE.TABLE; trawl ls lists them.");
  }
  const given = timestampOption(access.options, "tidb.snapshot-ts");
  const zeroDates = zeroDatesOption(access.options);
  const unitBytes = bytesOption(access.options, "tidb.split-size");
  const session = await Session.open(server, access.signal);
  try {
    // To TiDB, a snapshot of 0 is none.
    const snapshot = given ? `${given}` : await currentTimestamp(session);
    await session.pin(snapshot);
    const { columns, fields, hiddenFields, primaryKey } = await describeColumns(session, server, zeroDates);
    const opened = { session, server, snapshot, isGiven: Boolean(given), columns, zeroDates, unitBytes };
    return {
      fields,
      hiddenFields,
      primaryKey,
      plan: (selection, hints) => planRanges(opened, selection, hints),
      close: async () => session.close(),
    };
  } catch (error) {
    session.close();
    throw error;
  }
}

async function currentTimestamp(session: Session): Promise<string> {
  await session.query("BEGIN");
  const [[timestamp]] = await session.query("SELECT @@tidb_current_ts");
  await session.query("ROLLBACK");
  if (/^[1-9]\d*$/.test(timestamp)) return timestamp;
  throw notSupported("TiDB tells no current timestamp. Give one as -o tidb.snapshot-ts.");
}

async function list(source: string, access: Access): Promise<Entry[]> {
  const server = serverOf(source, access);
  const { database, table } = server;
  const session = await Session.open(server, access.signal);
  try {
    if (database === undefined)
      return (await session.query("SHOW DATABASES")).map(([name]) => ({ kind: "database", name }));
    const entries = (await session.query(`SHOW FULL TABLES FROM ${quoteName(database)}`))
      .filter(([name]) => table === undefined || name.toLowerCase() === table.toLowerCase())
      .map(([name, kind]) => ({ kind: /^(VIEW|SEQUENCE)$/.test(kind) ? kind.toLowerCase() : "table", name }));
    if (table === undefined || entries.length > 0) return entries;
    throw notFound(`There is no table ${nameOf(server)}, or the user may not read it.`);
  } finally {
    session.close();
  }
}
