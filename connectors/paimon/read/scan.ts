import type { TimeZone } from "../../../shared/columns/values/time-zone.ts";
import type { Predicate } from "../../../shared/predicate/predicate.ts";
import { restrictTo } from "../../../shared/predicate/rewrite.ts";
import type { Options } from "../../../shared/runtime/options.ts";
import type { Storage } from "../../../shared/storage/storage.ts";
import { keyFields } from "../model/schema.ts";
import type { BranchSpec } from "../model/spec.ts";
import { MAX_LENGTH, type PaimonField } from "../model/types.ts";
import type { PaimonUnit } from "../model/unit.ts";

import type { Stopwatch } from "./stopwatch.ts";

/** What every stage of one unit's read shares. */
export interface UnitScan {
  readonly unit: PaimonUnit;
  readonly branch: BranchSpec;
  readonly storage: Storage;
  /** Those of the request, for places that a table only points to. */
  readonly storageOptions: Options;
  readonly signal: AbortSignal;
  readonly zone: TimeZone;
  readonly keepsRetractions: boolean;
  /** The columns that rows must bring out of their files. A stage may add its own after them. */
  readonly fields: readonly PaimonField[];
  readonly predicate: Predicate;
  /** By field id, a file in which that column has a timestamp beyond its unit. Reading adds to it. */
  readonly farColumns: Map<number, string>;
  /** The time in data files, which the profile does not count as merging. */
  readonly inFiles: Stopwatch;
}

/**
 * Null, or why a value of the row did not cast to its altered type. It travels with the row and fails the scan only
 * if the row is delivered, because a value that was deleted or replaced before the change must do no harm.
 */
export const CAST_FAILURE: PaimonField = {
  id: -1,
  name: "_CAST_FAILURE",
  type: { root: "VARCHAR", length: MAX_LENGTH, nullable: true },
};

/** -1 where there is none. */
export function indexOfField(fields: readonly PaimonField[], field: PaimonField): number {
  return fields.findIndex(({ id }) => id === field.id);
}

export function withFields(fields: readonly PaimonField[], more: readonly PaimonField[]): PaimonField[] {
  return [...new Map([...fields, ...more].map((field) => [field.id, field])).values()];
}

/** The part of the predicate that holds for all versions of a key or for none. */
export function keyPredicate({ branch, predicate }: UnitScan): Predicate {
  const names = keyFields(branch.schema).map(({ name }) => name);
  return restrictTo(predicate, ({ path }) => names.includes(path[0]));
}
