import { notFound, schemaMismatch, type TrawlError } from "../../../shared/runtime/errors.ts";
import { forAll } from "../../../shared/runtime/for-all.ts";
import { didYouMean } from "../../../shared/runtime/nearest.ts";
import { choiceOption, integerOption, type Options } from "../../../shared/runtime/options.ts";
import { Branch, branchNames, MAIN_BRANCH, type TableHome } from "../metadata/branch.ts";
import { Locations } from "../metadata/locations.ts";
import { inMicros, orderingColumns } from "../model/precision.ts";
import { hasPrimaryKey, type TableSchema } from "../model/schema.ts";
import type { BranchSpec } from "../model/spec.ts";
import { isEnabled, storedChoice } from "../model/stored-options.ts";
import { checkTableKind, effectiveOptions, storedOptionsFor } from "./options.ts";

/** Small metadata files that are fetched at once; on S3 their round trips are what planning costs. */
export const METADATA_READS = 16;

/** What all branches of one scan share. */
export interface TableContext {
  readonly home: TableHome;
  readonly requestOptions: Options;
  readonly timeZone: string;
  /** Set for `$ro`. */
  readonly isReadOptimized?: boolean;
}

/** One branch as a scan sees it: with one schema to read rows as, and its effective options. */
export class BranchView implements BranchSpec {
  readonly name: string;
  readonly schema: TableSchema;
  readonly options: Options;
  readonly locations: Locations;
  readonly fileSchemas: TableSchema[] = [];

  private constructor(
    readonly context: TableContext,
    readonly branch: Branch,
    schema: TableSchema,
    private readonly latest: TableSchema,
  ) {
    this.name = branch.name;
    this.options = effectiveOptions(storedOptionsFor(schema, latest), context.requestOptions);
    this.schema = inRequestedUnit(schema, this.options);
    this.locations = new Locations(context.home.root, schema, this.options, context.timeZone);
    checkTableKind(this.options, String(branch));
  }

  /** With the latest schema, which may be newer than every snapshot. Undefined if the branch does not exist. */
  static async find(context: TableContext, name: string): Promise<BranchView | undefined> {
    const branch = new Branch(context.home, name);
    const latest = await branch.latestSchema();
    return latest && new BranchView(context, branch, latest, latest);
  }

  static async open(context: TableContext, name: string): Promise<BranchView> {
    const view = await BranchView.find(context, name);
    if (view === undefined) throw await missingTableOrBranch(context.home, name);
    return view;
  }

  async withSchema(id: number | undefined): Promise<BranchView> {
    if (id === undefined || id === this.schema.id) return this;
    return new BranchView(this.context, this.branch, await this.branch.schema(id), this.latest);
  }

  async loadSchemasOf(files: readonly { readonly schemaId: number }[]): Promise<void> {
    const ids = new Set(files.map(({ schemaId }) => schemaId));
    for (const { id } of this.fileSchemas) ids.delete(id);
    this.fileSchemas.push(...(await forAll(ids, (id) => this.branch.schema(id))));
  }

  get keyed(): boolean {
    return hasPrimaryKey(this.schema);
  }

  get mergeEngine(): string {
    return storedChoice(this.options, "merge-engine", "deduplicate");
  }

  get hasDeletionVectors(): boolean {
    return isEnabled(this.options, "deletion-vectors.enabled");
  }

  get evolvesData(): boolean {
    return !this.keyed && isEnabled(this.options, "data-evolution.enabled");
  }

  /** Whether compaction leaves each key alive in one file at most, whatever their levels above 0. */
  get keepsOneVersion(): boolean {
    return this.hasDeletionVectors || this.mergeEngine === "first-row";
  }

  /** For `$ro` of a primary-key table, the one level that is read: the top one, which full compactions write. */
  get onlyLevel(): number | undefined {
    if (!this.context.isReadOptimized || !this.keyed) return undefined;
    const levels = integerOption(this.options, "num-levels");
    return levels === undefined ? (integerOption(this.options, "num-sorted-run.compaction-trigger") ?? 5) : levels - 1;
  }

  /** In such a table, a row counts only once compaction has looked its key up. */
  get hidesLevelZero(): boolean {
    if (!this.keyed || !this.keepsOneVersion) return false;
    return !(this.hasDeletionVectors && isEnabled(this.options, "deletion-vectors.merge-on-read"));
  }
}

function inRequestedUnit(schema: TableSchema, options: Options): TableSchema {
  if (choiceOption(options, "timestamp-unit", ["ns", "us"]) !== "us") return schema;
  const exact = orderingColumns(schema, options);
  const fields = schema.fields.map((it) => (exact.includes(it.name) ? it : { ...it, type: inMicros(it.type) }));
  return { ...schema, fields };
}

/** Both branches of a scan must give rows of one shape. */
export function checkSameColumns(a: BranchView, b: BranchView): void {
  const shape = ({ schema }: BranchView): string =>
    JSON.stringify([schema.fields, schema.partitionKeys], (key, value) =>
      key === "id" || key === "nullable" ? 0 : value,
    );
  if (shape(a) === shape(b)) return;
  throw schemaMismatch(
    `Branches ${a.name} and ${b.name} of ${a.context.home.root} are read together, but differ in their columns or ` +
      "partition keys. Read one alone with -o scan.fallback-branch= and -o scan.primary-branch=.",
  );
}

export async function missingTableOrBranch(home: TableHome, branch: string): Promise<TrawlError> {
  if (branch !== MAIN_BRANCH && (await new Branch(home, MAIN_BRANCH).latestSchema()) !== undefined) {
    const nearest = didYouMean(branch, [MAIN_BRANCH, ...(await branchNames(home))]);
    return notFound(`${home.root} has no branch "${branch}".${nearest}`);
  }
  const hint = "A table's folder has schema/ in it; trawl ls shows the tables of a warehouse or database.";
  return notFound(`No Paimon table exists at ${home.root}. ${hint}`);
}
