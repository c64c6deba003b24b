import type { DataType } from "../columns/types.ts";
import { invalidRequest } from "../runtime/errors.ts";
import type { Options } from "../runtime/options.ts";

/** What a user asks for. */
export interface ScanRequest {
  readonly sources: readonly string[];
  readonly options: Options;
  /** All of them when empty. */
  readonly columns: readonly string[];
  readonly where?: string;
  readonly limit?: number;
  readonly auditLog: boolean;
  readonly splits: readonly Uint8Array[];
  /** Shuffles the units, the same way each time. */
  readonly seed?: number;
  readonly shard?: Shard;
  /** How long the job waits without progress for what may come back. It changes no row, so no hash includes it. */
  readonly patienceMs?: number;
  /** Takes the place of all the above but `options`, which then serve every table that knows them. */
  readonly sql?: SqlRequest;
  /**
   * Whose rights it is planned under, and who owns its job. A coordinator sets it from the caller's token, and no client
   * can. Without it, the request is the administrator's.
   */
  readonly user?: string;
  /** Makes it one interval of a follower, whose request id is never used again. So no hash includes it. */
  readonly changes?: ChangeRules;
}

/** The rows are changes, so a filter or a query deletes the rows that leave it. */
export interface ChangeRules {
  /** Every row gets its kind and its order as columns. */
  readonly isLog: boolean;
  /** The order of all rows, unless they have a column for it. */
  readonly order?: string;
  /** Which follower's, and which of its intervals. */
  readonly interval?: { readonly follower: string; readonly number: number };
}

export interface SqlRequest {
  /** It may hold credentials, in the sources that it quotes. */
  readonly text: string;
  readonly tables: Readonly<Record<string, SqlTable>>;
  readonly parameters: readonly SqlParameter[];
  /** The client's working directory, for relative paths. Only a server can find those in the text. */
  readonly directory?: string;
  /** The connectors' `clientOptions`, since the client does not know which connectors the text needs. */
  readonly clientOptions?: Options;
  /** What completes a table's name of one or two parts. */
  readonly defaults?: { readonly catalog?: string; readonly schema?: string };
}

export interface SqlTable {
  /** With none, the entry only gives options to a quoted source or to a catalog's table. */
  readonly sources: readonly string[];
  readonly options: Options;
}

export interface SqlParameter {
  /** Without one, it is known by its position. */
  readonly name?: string;
  readonly type: DataType;
  /** As trawl prints it in CSV, except that bytes are in hexadecimal. */
  readonly text: string | null;
}

export function sqlRequest(text: string, more: Partial<SqlRequest> = {}, options: Options = {}): ScanRequest {
  const sql = { text, tables: {}, parameters: [], ...more };
  return { sources: [], options, columns: [], auditLog: false, splits: [], sql };
}

/** One of `count` disjoint parts. `number` counts from 1. */
export interface Shard {
  readonly number: number;
  readonly count: number;
}

export const MAX_STREAMS = 1_024;

export function parseShard(text: string): Shard {
  const [number, count] = /^\s*(\d+)\s*\/\s*(\d+)\s*$/.exec(text)?.slice(1).map(Number) ?? [0, 0];
  if (number >= 1 && number <= count && count <= MAX_STREAMS) return { number, count };
  throw invalidRequest(`A shard is written as 3/8: a number from 1 to the count, which is at most ${MAX_STREAMS}.`);
}

export interface LoadRequest {
  readonly scan: ScanRequest;
  readonly target: string;
  readonly targetOptions: Options;
}

export interface FollowRequest extends LoadRequest {
  /** A folder, an S3 prefix or a catalog's name for one. */
  readonly state: string;
  readonly pollMs: number;
}
