import type { Field } from "../shared/columns/types.ts";
import type { ScanRequest } from "../shared/jobs/request.ts";
import type { Options } from "../shared/runtime/options.ts";
import type { ChangeSource, ChangeTarget } from "./changes.ts";
import type { Source } from "./source.ts";
import type { Target } from "./target.ts";

/**
 * All that the rest of trawl knows of one kind of source or target. Every command loads every description, so one
 * imports its code only inside these functions: a driver can take longer to import than a small scan takes to run.
 */
export interface Connector {
  /** How its addresses begin, such as `paimon:` or `tidb://`. An address that no connector claims is a file's. */
  readonly schemes: readonly string[];
  source?(): Promise<Source>;
  target?(): Promise<Target>;
  /** Whether its target takes the request of `compactionOf`. */
  readonly compacts?: true;
  /** The members of a request that only its source is given, each with the refusal for any other source. */
  readonly members?: { readonly [Name in keyof ScanRequest]?: string };
  /** Makes the local paths in an address and its options absolute, so that they mean the same to every process. */
  withAbsolutePaths?(address: string, options: Options, directory?: string): { address: string; options?: Options };
  /** Defaults that depend on the client's machine. The client sends them to a cluster with the request. */
  clientOptions?(): Options;
  /** Options that decide where secrets are sent, or whose are used. A request may not set them on a catalog. */
  readonly connectionOptions?: RegExp;
  /** The allow list of a catalog whose source is `root`, then `{}`, then `rest`. By default it is `root` alone. */
  catalogAllows?(root: string, rest: string, options: Options): string[];
  /** How SQL names the tables of a catalog whose source begins with `root`. Without it, they must be declared. */
  catalogLayout?(root: string, options: Options): CatalogLayout;
  /** What `trawl schema --as NAME` prints. */
  createTable?(fields: readonly Field[], options: Options): Promise<string>;
  /** What a failed load leaves in its target, for people. Without it, a failed load leaves nothing. */
  readonly afterFailedLoad?: string;
  readonly givesChanges?: ChangeSource;
  readonly takesChanges?: ChangeTarget;
}

/** Where a catalog has its databases and tables. A path is what follows `catalog:NAME/`. */
export interface CatalogLayout {
  /** Set if the catalog is one database. */
  readonly database?: string;
  /** Listing it gives the database's tables. */
  databasePath(database: string): string;
  tablePath(database: string, table: string): string;
}
