// What a deployment holds. Metadata comes from the primary, whatever the read preference for data is.
import { type Db, type Document, type MongoClient, ReadPreference } from "mongodb";
import { invalidRequest, notFound, type TrawlError } from "../../../shared/runtime/errors.ts";
import { didYouMean } from "../../../shared/runtime/nearest.ts";
import type { Entry } from "../../source.ts";
import { isDenied } from "./failure.ts";

const FROM_PRIMARY = { readPreference: ReadPreference.primary };

export interface Namespace {
  readonly database: string;
  readonly name: string;
  /** "collection", "view" or "timeseries". */
  readonly kind: string;
  /** The validator, collation, pipeline and so on. Undefined when the user may not see them. */
  readonly options?: Document;
  /** In hex. */
  readonly uuid?: string;
  /** False for a log such as `local.oplog.rs`. */
  readonly hasIdIndex: boolean;
}

export type Named = Pick<Namespace, "database" | "name">;

export function hasKey({ kind, hasIdIndex }: Namespace): boolean {
  return kind === "collection" && hasIdIndex;
}

export function mayCollate({ options }: Namespace): boolean {
  return options === undefined || (options.collation?.locale ?? "simple") !== "simple";
}

export async function listDatabases(client: MongoClient): Promise<string[]> {
  const command = { listDatabases: 1, nameOnly: true, authorizedDatabases: true };
  const { databases } = await client.db("admin").command(command, FROM_PRIMARY);
  return databases.map(({ name }: Document) => name).sort();
}

/** Needs no more than the right to `find` in them. A driver's cursor, unlike a command, stays on one router. */
export async function listNamespaces(db: Db, name?: string): Promise<Entry[]> {
  const options = { nameOnly: true, authorizedCollections: true, ...FROM_PRIMARY } as const;
  const found = await db.listCollections(name === undefined ? {} : { name }, options).toArray();
  return found
    .filter((entry) => !isInternal(entry.name))
    .map((entry) => ({ name: entry.name, kind: entry.type ?? "collection" }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

/** A query of a namespace that does not exist gives no error, only no rows. */
export async function describeNamespace(db: Db, name: string): Promise<Namespace> {
  const database = db.databaseName;
  if (isInternal(name)) {
    throw invalidRequest(`${database}.${name} is internal. Scan the time series or view by its own name.`);
  }
  try {
    const [info] = await db.listCollections({ name }, { nameOnly: false, ...FROM_PRIMARY }).toArray();
    if (info === undefined) throw await missingNamespace(db, name);
    const { type: kind = "collection", options = {} } = info;
    const hasIdIndex = !options.capped || info.idIndex !== undefined;
    return { database, name, kind, options, uuid: info.info?.uuid?.toString("hex"), hasIdIndex };
  } catch (error) {
    if (!isDenied(error)) throw error;
  }
  const [entry] = await listNamespaces(db, name);
  if (entry !== undefined) return { database, name, kind: entry.kind, hasIdIndex: name !== "system.profile" };
  // The listing hides what the user may not read, and only a query tells the two apart.
  await db.command({ find: name, batchSize: 0, singleBatch: true }, FROM_PRIMARY);
  throw await missingNamespace(db, name);
}

/** In hex. Undefined when the collection is gone. */
export async function uuidOf(db: Db, name: string): Promise<string | undefined> {
  const [info] = await db.listCollections({ name }, { nameOnly: false, ...FROM_PRIMARY }).toArray();
  return info?.info?.uuid?.toString("hex");
}

async function missingNamespace(db: Db, name: string): Promise<TrawlError> {
  const names = (await listNamespaces(db)).map((entry) => entry.name);
  const hint =
    names.length > 0 ? didYouMean(name, names) : ` Database "${db.databaseName}" is empty or does not exist.`;
  return notFound(`There is no collection or view ${db.databaseName}.${name}.${hint}`);
}

/** The server lists these as plain collections. */
function isInternal(name: string): boolean {
  return name.startsWith("system.buckets.") || name === "system.views";
}
