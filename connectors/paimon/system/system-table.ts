import type { Scalar } from "../../../shared/columns/values/scalar.ts";
import type { TimeZone } from "../../../shared/columns/values/time-zone.ts";
import type { Predicate } from "../../../shared/predicate/predicate.ts";
import type { Branch } from "../metadata/branch.ts";
import type { Snapshot } from "../metadata/snapshot.ts";
import { NANOS_PER_MS } from "../model/binary-row.ts";
import type { BranchSpec } from "../model/spec.ts";

/**
 * A table of metadata, such as `$snapshots`. Planning lists its parts, which are plain JSON, and a worker turns each part
 * into rows.
 */
export interface SystemTable<Part = unknown> {
  /** Java's names and types, in its order. */
  readonly columns: Readonly<Record<string, string>>;
  /** Whether it shows one snapshot, which the options of time travel choose. */
  readonly isOfSnapshot?: boolean;
  parts(branch: Branch, snapshot: Snapshot | undefined, predicate: Predicate): Promise<Part[]>;
  /** Called once for a unit. */
  reader(scan: SystemScan): PartReader<Part>["read"];
}

interface PartReader<Part> {
  /** Gives the same rows in the same order every time, or none if the part is gone. */
  read(part: Part): Promise<Iterable<SystemRow>>;
}

export interface SystemScan {
  readonly branch: Branch;
  readonly spec: BranchSpec;
  readonly timeZone: string;
  readonly zone: TimeZone;
}

/** By column. Whole numbers may be numbers, and text strings. A column that is left out is null. */
export type SystemRow = Readonly<Record<string, SystemValue>>;

export type SystemValue = Scalar | string | readonly string[] | undefined;

/** Java shows times as the clock of its own zone showed them. */
export function wallClockMillis(zone: TimeZone, epochMillis: number): bigint {
  return zone.toWallClock(BigInt(Math.floor(epochMillis)) * NANOS_PER_MS) / NANOS_PER_MS;
}
