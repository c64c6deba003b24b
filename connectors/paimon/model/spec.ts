import type { Field } from "../../../shared/columns/types.ts";
import { TrawlError } from "../../../shared/runtime/errors.ts";
import type { Options } from "../../../shared/runtime/options.ts";
import type { Paging } from "./paging.ts";
import type { TableSchema } from "./schema.ts";

/** What all units of one scan share. */
export interface PaimonSpec {
  readonly v: 1;
  /** The table's root, as a storage URI. */
  readonly root: string;
  /** Whether retractions are kept, and `rowkind` exists. */
  readonly auditLog: boolean;
  /** The IANA zone that stands in for a JVM's default one, in casts and old ORC files. Workers never use their own. */
  readonly timeZone: string;
  /** The branch that was asked for, then the one that it falls back on, if any. */
  readonly branches: readonly BranchSpec[];
  /** The snapshot and tag files that keep the units' files alive. */
  readonly pins: readonly Pin[];
  /** The request's storage options with those from a catalog, credentials among them. */
  readonly storageOptions?: Options;
  /** Set if those credentials expire. */
  readonly vending?: Vending;
  /** Set if some unit has a filter other than the request's, and then the columns that such filters may name. */
  readonly filterFields?: readonly Field[];
  /** Set if the plan comes in pages. */
  readonly paging?: Paging;
  /** The same for `$ro`. A release that does not know that table refuses a plan without `paging`. */
  readonly readOptimizedPaging?: Paging;
}

/** How to ask a REST catalog for a table's storage credentials again. */
export interface Vending {
  /** The catalog's options, with its token. */
  readonly catalog: Options;
  /** The encoded steps of the address below `/v1`. */
  readonly path: readonly string[];
  readonly isOss: boolean;
  /** When the credentials that planning got expire. */
  readonly expiresAtMs: number;
}

export interface Pin {
  readonly uri: string;
  /** Starts a sentence: "Snapshot 12 of /wh/db.db/t". */
  readonly label: string;
}

/** Each branch has its own schemas, keys and options. Only the columns' names and types agree between them. */
export interface BranchSpec {
  readonly name: string;
  /** What rows are read as. A selection's fields are found in it by name. */
  readonly schema: TableSchema;
  /** The schemas that the files of the first page were written with. A worker adds those that its unit needs. */
  readonly fileSchemas: readonly TableSchema[];
  /** Those of `schema`, with the request's read options (such as `blob-as-descriptor`) over them. */
  readonly options: Options;
}

export function branchOf(spec: PaimonSpec, unit: { readonly branch: string }): BranchSpec {
  const branch = spec.branches.find(({ name }) => name === unit.branch);
  if (branch === undefined) throw new TrawlError("INTERNAL", `The scan's spec lacks branch ${unit.branch}.`);
  return branch;
}

export function schemaOf(branch: BranchSpec, file: { readonly schemaId: number }): TableSchema {
  const schema = branch.fileSchemas.find(({ id }) => id === file.schemaId);
  if (schema === undefined) throw new TrawlError("INTERNAL", `The scan's spec lacks schema ${file.schemaId}.`);
  return schema;
}
