// The requests by which a writer changes a table of a REST catalog.
import { stringify } from "lossless-json";
import { notFound, notSupported, TrawlError } from "../../../shared/runtime/errors.ts";
import { MetadataJson } from "../metadata/json.ts";
import type { RestClient } from "./rest-client.ts";

/** What a commit adds to one partition, or takes from it. */
export interface PartitionStatistics {
  readonly spec: Readonly<Record<string, string>>;
  recordCount: number;
  fileSizeInBytes: number;
  fileCount: number;
  readonly lastFileCreationTime: number;
  readonly totalBuckets: number;
}

export async function createTable(
  client: RestClient,
  path: readonly string[],
  identifier: { readonly database: string; readonly object: string },
  schema: object,
): Promise<void> {
  const answer = await client.post(path, JSON.stringify({ identifier, schema }));
  if (answer === "exists" || answer instanceof MetadataJson) return;
  if (answer.status === 501) throw notSupported(`The catalog ${client.uri} does not create tables.`);
  throw notFound(`The catalog ${client.uri} has no database ${identifier.database}.`);
}

export class TableCommitter {
  constructor(
    private readonly client: RestClient,
    private readonly path: readonly string[],
    /** Tells the table from another that has taken its name. */
    readonly tableId: string | undefined,
  ) {}

  /** False if another snapshot has come after the one with `baseSnapshotUuid`. */
  async commit(
    snapshot: object,
    baseSnapshotUuid: unknown,
    statistics: readonly PartitionStatistics[],
  ): Promise<boolean> {
    const body = { tableId: this.tableId, baseSnapshotUuid, snapshot, statistics };
    return (await this.post([...this.path, "commit"], body))?.raw("success") === true;
  }

  /** Does nothing if one of them exists. `dataType` is Paimon's JSON. */
  async addColumns(columns: readonly { fieldNames: readonly string[]; dataType: unknown }[]): Promise<void> {
    await this.post(this.path, { changes: columns.map((column) => ({ action: "addColumn", ...column })) });
  }

  private async post(path: readonly string[], body: object): Promise<MetadataJson | undefined> {
    const answer = await this.client.post(path, stringify(body) as string);
    if (answer === "exists") return undefined;
    if (answer instanceof MetadataJson) return answer;
    const catalog = `The catalog ${this.client.uri}`;
    if (answer.status === 501 || answer.resourceType === undefined) throw notSupported(`${catalog} takes no commits.`);
    throw new TrawlError("OUTPUT_FAILED", `${catalog} no longer has the table: it was dropped during the load.`);
  }
}
