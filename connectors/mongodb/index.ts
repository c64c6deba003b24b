import { findColumn } from "../../shared/columns/schema/resolve.ts";
import { invalidRequest, notFound, TrawlError } from "../../shared/runtime/errors.ts";
import type { Access } from "../../shared/storage/open-storage.ts";
import type { Entry, Source, SourceRequest, Table } from "../source.ts";
import { checkAllowed } from "./allow-list.ts";
import { headOf } from "./changes/head.ts";
import { checkHasChanges, planChanges, withRowKind } from "./changes/plan.ts";
import { type MongoOptions, readOptions } from "./options.ts";
import type { Opened } from "./plan/opened.ts";
import { planRead } from "./plan/plan.ts";
import { readUnit } from "./read/read.ts";
import { adviceOnColumns, checkFilterHasColumns, chooseSchema } from "./schema/choose.ts";
import { idColumnOf } from "./schema/mapping.ts";
import { describeNamespace, hasKey, listDatabases, listNamespaces } from "./server/catalog.ts";
import { Deployment } from "./server/deployment.ts";
import { explainFailure } from "./server/failure.ts";
import { briefly, unlessAborted } from "./server/interrupt.ts";
import { borrowDeployment, closeIdle, giveBack } from "./server/shared-deployments.ts";
import type { MongoSpec, MongoUnit } from "./spec.ts";
import { Survey } from "./survey.ts";
import { type MongoUri, parseUri, withDefaults } from "./uri.ts";

export const mongodb: Source<MongoSpec, MongoUnit> = { open, read: readUnit, closeIdle, list };

/** A checked request, with clients that its holder closes. */
class Connection {
  readonly options: MongoOptions;
  readonly uri: MongoUri;
  readonly deployment: Deployment;
  /** A follower asks every second, and connecting would cost more than the answer. */
  private isKept: boolean;

  constructor(
    source: string,
    private readonly access: Access,
  ) {
    this.options = readOptions(access.options);
    this.uri = withDefaults(parseUri(source), this.options.uriDefaults);
    checkAllowed(this.uri, access.allow);
    const { database } = this.uri;
    if (database !== undefined && this.options.databases?.includes(database) === false) {
      throw new TrawlError("NOT_ALLOWED", `Database "${database}" is not among those of mongodb.databases.`);
    }
    this.isKept = this.options.changes !== undefined;
    try {
      this.deployment = this.isKept ? borrowDeployment(this.uri) : new Deployment(this.uri);
    } catch (error) {
      throw explainFailure(error, this.uri);
    }
  }

  /** Ends with the signal, and with one of our errors. */
  async settle<Result>(work: Promise<Result>): Promise<Result> {
    try {
      return await unlessAborted(work, this.access.signal);
    } catch (error) {
      this.isKept = false;
      await briefly(work); // After a cancel it still has a cursor to kill.
      throw explainFailure(error, this.uri);
    }
  }

  async close(): Promise<void> {
    if (this.isKept) giveBack(this.uri, this.deployment);
    else await this.deployment.close();
  }
}

async function open(
  { sources, where, columns = [] }: SourceRequest,
  access: Access,
): Promise<Table<MongoSpec, MongoUnit>> {
  const connection = new Connection(sources[0], access);
  const close = (): Promise<void> => connection.close();
  try {
    const opened = await connection.settle(openNamespace(connection, access.signal));
    // A column that is asked for and missing gets the same advice as one that a filter tests.
    const missing = columns.find((name) => findColumn(name, opened.schema.fields) === undefined);
    checkFilterHasColumns(missing ? `"${missing.replaceAll('"', '""')}" IS NULL` : where, opened.schema);
    const { fields } = opened.schema;
    const { changes } = opened.options;
    const id = idColumnOf(fields);
    const key = hasKey(opened.survey.namespace) ? (id === undefined ? [] : [id.name]) : undefined;
    return {
      ...(changes === undefined ? { fields, primaryKey: key } : { fields: withRowKind(fields), changeKey: key }),
      deletesByKey: true,
      hiddenFields: opened.schema.hiddenFields,
      adviceOnColumns: adviceOnColumns(opened.schema),
      plan: (selection, hints) =>
        connection.settle(
          changes === undefined ? planRead(opened, selection, hints) : planChanges(opened, changes, selection, hints),
        ),
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

function collectionOf(uri: MongoUri): Opened["uri"] {
  const { database, collection } = uri;
  if (database !== undefined && collection !== undefined) return { ...uri, database, collection };
  const remedy = "End its path in /DATABASE.COLLECTION; trawl ls lists them.";
  throw invalidRequest(`The MongoDB source names no collection. ${remedy}`);
}

async function openNamespace({ uri, options, deployment }: Connection, signal: AbortSignal): Promise<Opened> {
  const { database, collection } = collectionOf(uri);
  const namespace = await describeNamespace(deployment.client.db(database), collection);
  if (options.changes !== undefined) checkHasChanges(namespace);
  const survey = new Survey(deployment, namespace, options, signal);
  return {
    uri: { ...uri, database, collection },
    options,
    deployment,
    survey,
    schema: await chooseSchema(survey, options),
  };
}

async function list(source: string, access: Access): Promise<Entry[]> {
  const connection = new Connection(source, access);
  return connection.settle(entriesOf(connection, access.signal)).finally(() => connection.close());
}

async function entriesOf({ uri, options, deployment }: Connection, signal: AbortSignal): Promise<Entry[]> {
  if (options.changes !== undefined) {
    const { database, collection: name } = collectionOf(uri);
    return [await headOf(deployment, { database, name }, options, signal)];
  }
  const { client } = deployment;
  const { database, collection } = uri;
  if (database === undefined) {
    return (options.databases ?? (await listDatabases(client))).map((name) => ({ name, kind: "database" }));
  }
  if (collection !== undefined) {
    const { name, kind } = await describeNamespace(client.db(database), collection);
    return [{ name, kind }];
  }
  const entries = await listNamespaces(client.db(database));
  if (entries.length > 0) return entries;
  throw notFound(`There is no database "${database}", or the user may read nothing in it.`);
}
