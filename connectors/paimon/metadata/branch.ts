import { cached } from "../../../shared/runtime/cached.ts";
import { invalidRequest, TrawlError } from "../../../shared/runtime/errors.ts";
import type { Storage } from "../../../shared/storage/storage.ts";
import { baseName, joinUri } from "../../../shared/storage/uri.ts";
import type { TableSchema } from "../model/schema.ts";
import type { Pin } from "../model/spec.ts";
import { MetadataJson, readTextIfPresent } from "./json.ts";
import { parseSchemaFile } from "./schema-json.ts";
import { parseSnapshot, type Snapshot } from "./snapshot.ts";

export const MAIN_BRANCH = "main";

/** A catalog that knows a table's present state better than its files do. */
export interface TableAuthority {
  /** Undefined when there is no such branch. */
  latestSchema(branch: string): Promise<TableSchema | undefined>;
  latestSnapshot(branch: string): Promise<MetadataJson | "none" | "unsupported">;
}

/** Where a table is, and how to reach it. */
export interface TableHome {
  readonly root: string;
  readonly storage: Storage;
  readonly authority?: TableAuthority;
}

/** The schemas, snapshots and tags of one branch. Each schema and snapshot is read once. */
export class Branch {
  private readonly folder: string;
  private readonly schemas = new Map<number, Promise<TableSchema>>();
  private readonly snapshots = new Map<number, Promise<Snapshot | undefined>>();

  constructor(
    readonly home: TableHome,
    readonly name: string,
  ) {
    this.folder =
      name === MAIN_BRANCH ? home.root : joinUri(home.root, "branch", `branch-${plainName(name, "branch")}`);
  }

  toString(): string {
    return this.name === MAIN_BRANCH ? this.home.root : `branch ${this.name} of ${this.home.root}`;
  }

  /** Undefined when the branch, or the table, does not exist. */
  async latestSchema(): Promise<TableSchema | undefined> {
    if (this.home.authority !== undefined) {
      const schema = await this.home.authority.latestSchema(this.name);
      if (schema !== undefined) this.schemas.set(schema.id, Promise.resolve(schema));
      return schema;
    }
    const id = (await this.listIds("schema")).at(-1);
    return id === undefined ? undefined : this.schema(id);
  }

  schema(id: number): Promise<TableSchema> {
    return cached(this.schemas, id, async () => parseSchemaFile(await this.schemaFile(id)));
  }

  schemaUri(id: number): string {
    return joinUri(this.folder, "schema", `schema-${id}`);
  }

  async schemaFile(id: number): Promise<MetadataJson> {
    const json = await this.readJson(this.schemaUri(id));
    if (json === undefined) throw new TrawlError("FILE_MISSING", `${this.schemaUri(id)} does not exist.`);
    return json;
  }

  pinOf(id: number): Pin {
    return { uri: joinUri(this.folder, "snapshot", `snapshot-${id}`), label: `Snapshot ${id} of ${this}` };
  }

  findSnapshot(id: number): Promise<Snapshot | undefined> {
    return cached(this.snapshots, id, () => this.readSnapshot(this.pinOf(id)));
  }

  /** For a snapshot that is known to have existed. Fails with SOURCE_CHANGED if it is gone. */
  async snapshot(id: number): Promise<Snapshot> {
    const snapshot = await this.findSnapshot(id);
    if (snapshot === undefined) throw pinLost(this.pinOf(id));
    return snapshot;
  }

  /** Undefined before the first commit. The LATEST file is only a hint, and may lag. */
  async latestSnapshot(): Promise<Snapshot | undefined> {
    const known = (await this.home.authority?.latestSnapshot(this.name)) ?? "unsupported";
    if (known === "none") return undefined;
    if (known !== "unsupported") {
      const snapshot = parseSnapshot(known, this.pinOf(known.number("id")));
      this.snapshots.set(snapshot.id, Promise.resolve(snapshot));
      return snapshot;
    }
    const hint = await this.readHint("LATEST");
    if (hint !== undefined) {
      const [hinted, next] = await Promise.all([this.findSnapshot(hint), this.findSnapshot(hint + 1)]);
      if (hinted !== undefined && next === undefined) return hinted;
    }
    return this.listedSnapshot(-1);
  }

  async earliestSnapshot(): Promise<Snapshot | undefined> {
    const hint = await this.readHint("EARLIEST");
    return (hint === undefined ? undefined : await this.findSnapshot(hint)) ?? this.listedSnapshot(0);
  }

  findTag(name: string): Promise<Snapshot | undefined> {
    const uri = joinUri(this.folder, "tag", `tag-${plainName(name, "tag")}`);
    return this.readSnapshot({ uri, label: `Tag ${name} of ${this}` });
  }

  tagNames(): Promise<string[]> {
    return this.listNames("tag");
  }

  /** In ascending order. */
  async listIds(kind: "schema" | "snapshot"): Promise<number[]> {
    const ids = (await this.listNames(kind)).filter((id) => /^\d+$/.test(id));
    return ids.map(Number).sort((a, b) => a - b);
  }

  private async listNames(kind: "schema" | "snapshot" | "tag"): Promise<string[]> {
    const uris = (await this.home.storage.list(joinUri(this.folder, kind))).files.map(({ uri }) => uri);
    return namesAfter(`${kind}-`, uris);
  }

  private async listedSnapshot(place: number): Promise<Snapshot | undefined> {
    const id = (await this.listIds("snapshot")).at(place);
    if (id === undefined) return undefined;
    this.snapshots.delete(id); // It may have been committed since it was found absent.
    return this.snapshot(id);
  }

  async readHint(name: string): Promise<number | undefined> {
    const text = await readTextIfPresent(this.home.storage, joinUri(this.folder, "snapshot", name));
    return text !== undefined && /^\d{1,15}$/.test(text.trim()) ? Number(text) : undefined;
  }

  private async readSnapshot(pin: Pin): Promise<Snapshot | undefined> {
    const json = await this.readJson(pin.uri);
    return json && parseSnapshot(json, pin);
  }

  private async readJson(uri: string): Promise<MetadataJson | undefined> {
    const text = await readTextIfPresent(this.home.storage, uri);
    return text === undefined ? undefined : MetadataJson.parse(text, uri);
  }
}

/** The names of all the table's branches except the main one. */
export async function branchNames({ root, storage }: TableHome): Promise<string[]> {
  return namesAfter("branch-", (await storage.list(joinUri(root, "branch"))).folders);
}

export function pinLost(pin: Pin, cause?: unknown): TrawlError {
  return new TrawlError(
    "SOURCE_CHANGED",
    `${pin.label} expired or was deleted during the scan. Run it again, or read from a tag, which keeps its files.`,
    { cause },
  );
}

function namesAfter(prefix: string, uris: readonly string[]): string[] {
  const names = uris.map((uri) => baseName(uri));
  return names.filter((name) => name.startsWith(prefix)).map((name) => name.slice(prefix.length));
}

function plainName(name: string, kind: string): string {
  if (/[/\0]/.test(name)) throw invalidRequest(`${JSON.stringify(name)} is not a ${kind} name.`);
  return name;
}
