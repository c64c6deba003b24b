import type { Field } from "../../shared/columns/types.ts";
import type { ReadTime } from "./server/snapshot.ts";
import type { MongoUri } from "./uri.ts";

/** How a unit finds its place again. */
export type Resume =
  /** After the last `_id`. */
  | "key"
  /** The same, where two shards may hold one `_id`. */
  | "repeated key"
  /** By reading again what was delivered, and checking that it is the same. */
  | "replay"
  /** The same, after sorting all documents on disk, where the server's order varies. */
  | "spool";

export interface MongoSpec extends ReadTime {
  /** 2 where a worker of version 1 would misread it. */
  readonly v: 1 | 2;
  readonly uri: MongoUri & { readonly database: string; readonly collection: string };
  readonly schema: readonly Field[];
  readonly mismatch: "error" | "null";
  readonly resume: Resume;
  /** In hex. With it, a collection that was dropped is an error and not an empty result. */
  readonly uuid?: string;
  /** Takes the place of `uuid` where the server cannot check one: each unit ends by looking it up. */
  readonly listedUuid?: string;
  readonly isSharded: boolean;
  /** The pushed filter, as base64 of BSON. */
  readonly filter?: string;
  /** Whether the server chooses an index for the filter and sorts what it finds, and does not read along `_id`. */
  readonly usesIndex?: boolean;
  /** With `usesIndex`: the server takes no index, but passes over the collection as it is stored. */
  readonly isOnePass?: boolean;
  /** The top-level fields to fetch; all when undefined. */
  readonly projection?: readonly string[];
  readonly batchSize?: number;
  readonly queryTimeoutMs?: number;
  readonly catchUpTimeoutMs?: number;
  /** Whether a unit goes on without the snapshot once that is gone. */
  readonly outlastsSnapshot?: boolean;
  /** Set where an older cursor without a snapshot could miss documents and give no error. */
  readonly maxCursorAgeMs?: number;
}

/** A range of `_id` in the server's order of all types. Bounds are base64 of the BSON of `{_id: value}`. */
export interface MongoUnit {
  readonly v: 1 | 2;
  readonly namespace: string;
  /** Inclusive. */
  readonly from?: string;
  /** Exclusive. */
  readonly to?: string;
  /** In place of a range: a condition beside the filter, as base64 of BSON. */
  readonly part?: string;
  /** In place of a range: the documents that meet this condition and not the filter, since a field has a wrong type. */
  readonly misfits?: string;
  /** In place of a range: the changes after one position, up to and with another. */
  readonly changes?: readonly [string, string];
}
