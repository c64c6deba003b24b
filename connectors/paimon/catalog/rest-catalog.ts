import { invalidRequest, limitExceeded, notFound, sourceChanged } from "../../../shared/runtime/errors.ts";
import { didYouMean } from "../../../shared/runtime/nearest.ts";
import type { Options } from "../../../shared/runtime/options.ts";
import type { Access } from "../../../shared/storage/open-storage.ts";
import { MAIN_BRANCH, type TableAuthority } from "../metadata/branch.ts";
import { MetadataJson } from "../metadata/json.ts";
import { fromJavaPath } from "../metadata/locations.ts";
import { parseSchema } from "../metadata/schema-json.ts";
import type { Vending } from "../model/spec.ts";
import { isEnabled } from "../model/stored-options.ts";
import { RestClient } from "./rest-client.ts";
import { createTable, TableCommitter } from "./rest-commits.ts";
import { storageOptionsOf } from "./storage-names.ts";

const MAX_PAGES = 10_000;

export interface CatalogTable {
  readonly path: string;
  readonly options: Options;
  readonly authority: TableAuthority;
  readonly vending?: Vending;
  /** Absent for an external table, whose writers commit to its folder. */
  readonly committer?: TableCommitter;
}

export class RestCatalog {
  private constructor(
    private readonly client: RestClient,
    /** The server's defaults, under the request's options, under the server's overrides. */
    private readonly layers: readonly Options[],
    private readonly options: Options = Object.assign({}, ...layers),
  ) {}

  static async connect(access: Access): Promise<RestCatalog> {
    const client = new RestClient(access);
    const { warehouse } = access.options;
    const config = await client.get(["config"], warehouse ? { warehouse } : {});
    if (!(config instanceof MetadataJson)) {
      const what = warehouse ? `has no warehouse ${warehouse}, or is no` : "is not a";
      throw notFound(`${client.uri} ${what} Paimon REST catalog.`);
    }
    const catalog = new RestCatalog(client, [config.textMap("defaults"), access.options, config.textMap("overrides")]);
    client.addHeaders(catalog.options);
    return catalog;
  }

  databases(): Promise<string[]> {
    return this.listAll([], "databases");
  }

  tables(database: string): Promise<string[]> {
    return this.listAll([database], "tables");
  }

  /** `schema` is Paimon's JSON. A table of that name is left as it is. */
  createTable(database: string, name: string, schema: object): Promise<void> {
    return createTable(this.client, this.pathOf([database]), { database, object: name }, schema);
  }

  async table(database: string, name: string): Promise<CatalogTable> {
    const pathOf = (branch: string): string[] =>
      this.pathOf([database, branch === MAIN_BRANCH ? name : `${name}$branch_${branch}`]);
    const main = await this.client.get(pathOf(MAIN_BRANCH));
    if (!(main instanceof MetadataJson)) {
      const nearest = didYouMean(name, await this.tables(database).catch(() => []));
      throw notFound(`The catalog ${this.client.uri} has no table ${database}.${name}.${nearest}`);
    }
    // The catalog only knows where an external table is. Its writers commit to the folder, with their own credentials.
    const isExternal = main.raw("isExternal") === true;
    const tokenPath = [...pathOf(MAIN_BRANCH), "token"];
    const token = isEnabled(this.options, "data-token.enabled") && !isExternal && (await this.client.get(tokenPath));
    const authority: TableAuthority = {
      latestSchema: async (branch) => {
        const table = branch === MAIN_BRANCH ? main : await this.client.get(pathOf(branch));
        return table instanceof MetadataJson
          ? parseSchema(table.object("schema"), table.number("schemaId"))
          : undefined;
      },
      latestSnapshot: async (branch) => {
        if (isExternal) return "unsupported";
        const answer = await this.client.get([...pathOf(branch), "snapshot"]);
        if (answer instanceof MetadataJson)
          return answer.has("snapshot") ? answer.object("snapshot").object("snapshot") : "none";
        if (answer.status === 501 || answer.resourceType === undefined) return "unsupported";
        if (answer.resourceType.toUpperCase() === "SNAPSHOT") return "none";
        throw sourceChanged(`Table ${database}.${name} was dropped during the scan.`);
      },
    };
    const path = fromJavaPath(main.text("path"));
    const committer = isExternal
      ? undefined
      : new TableCommitter(this.client, pathOf(MAIN_BRANCH), main.optionalText("id"));
    const isOss = /^oss:/i.test(path);
    if (!(token instanceof MetadataJson))
      return { path, options: storageOptionsOf(this.layers, isOss), authority, committer };
    const vending = { catalog: this.client.options, path: tokenPath, isOss, expiresAtMs: expiryOf(token) };
    return {
      path,
      options: storageOptionsOf([...this.layers, token.textMap("token")], isOss),
      authority,
      committer,
      vending,
    };
  }

  private pathOf([database, table]: readonly string[]): string[] {
    const path = this.options.prefix ? [encodeName(this.options.prefix), "databases"] : ["databases"];
    if (database !== undefined) path.push(encodeName(database), "tables");
    return table === undefined ? path : [...path, encodeName(table)];
  }

  private async listAll(names: readonly string[], key: string): Promise<string[]> {
    const pages: string[][] = [];
    for (let pageToken: string | undefined; pages.length < MAX_PAGES; ) {
      const page = await this.client.get(this.pathOf(names), pageToken ? { pageToken } : {});
      if (!(page instanceof MetadataJson)) {
        const what = names.length === 0 ? "does not list its databases" : `has no database ${names[0]}`;
        throw notFound(`The catalog ${this.client.uri} ${what}.`);
      }
      pages.push(page.texts(key));
      pageToken = page.optionalText("nextPageToken");
      if (!pageToken || page.texts(key).length === 0) return pages.flat();
    }
    throw limitExceeded(`The catalog ${this.client.uri} lists over ${MAX_PAGES} pages of ${key}.`);
  }
}

/** New credentials for a table that a worker or a later page of the plan is reading. */
export async function renewCredentials(
  { catalog, path, isOss }: Vending,
  access: Omit<Access, "options">,
): Promise<{ options: Options; expiresAtMs: number }> {
  const client = new RestClient({ ...access, options: catalog });
  const answer = await client.get(path);
  if (!(answer instanceof MetadataJson)) {
    throw sourceChanged(`The catalog ${client.uri} no longer has the table whose storage credentials have expired.`);
  }
  return { options: storageOptionsOf([answer.textMap("token")], isOss), expiresAtMs: expiryOf(answer) };
}

function expiryOf(answer: MetadataJson): number {
  return answer.optionalNumber("expiresAtMillis") ?? Number.MAX_SAFE_INTEGER;
}

/** Form encoding, as Java's client has it. */
function encodeName(name: string): string {
  if (/^\.{0,2}$/.test(name)) throw invalidRequest(`"${name}" is not a name in a catalog.`);
  return new URLSearchParams({ name }).toString().slice("name=".length);
}
