// What `trawl load --follow` needs from a source and from a target. All of it runs in the follower's process, which may
// have no credentials and only `catalog:` names, so it reaches the source through a `SourceView` alone.
import type { Field } from "../shared/columns/types.ts";
import type { ChangeKey, Facts } from "../shared/jobs/plan.ts";
import type { LoadRequest, ScanRequest } from "../shared/jobs/request.ts";
import { invalidRequest } from "../shared/runtime/errors.ts";
import type { Options } from "../shared/runtime/options.ts";
import type { Entry } from "./source.ts";

export const START_AFRESH = "Empty the target and start with a new --state.";

/** A column of strings: `+I` and `+U` give a key's whole row, and `-U` and `-D`, the retractions, at least its key. */
export const ROW_KIND = "rowkind";
/** A column of integers that orders changes. A target that applies changes stores it only if its table has it. */
export const COMMIT_TS = "_commit_ts";
/** Twice this and one more is the largest BIGINT. */
export const MAX_ORDER = 2n ** 62n - 1n;

/** Asks the connector's own `Source`, in this process or on a cluster. */
export interface SourceView {
  list(request: ScanRequest): Promise<Entry[]>;
  schema(request: ScanRequest): Promise<Field[]>;
}

export interface ChangeSource {
  /** How messages name it, such as "paimon: table". */
  readonly label: string;
  /** Options that mean something only to a follower. */
  readonly options: readonly string[];
  open(request: ScanRequest, view: SourceView): Promise<Feed>;
}

/** The changes of one table. */
export interface Feed {
  /** What an option adds to the table's address, such as a branch. Positions store it. */
  readonly addressSuffix?: string;
  /** The options that a user may add between two runs and that its scans need. They are stored, so none is a secret. */
  readonly options: Options;
  /** Undefined before the source's first commit. It throws if the source cannot be followed on from `last`. */
  head(last: IntervalEnd | undefined): Promise<Head | undefined>;
  /** A cluster compares a repeated request with the first, so a stored interval must always give the same scan. */
  changes(interval: IntervalBounds, options: Options): Changes;
  timeOf?(position: string): number;
}

export interface IntervalEnd {
  /** A position, which is a whole number. */
  readonly to: string;
  /** What the source showed at that position, by which it tells later whether its history is still the same. */
  readonly toMark?: string;
  /** What the source must remember of its schema: a version, or the columns themselves if it has to infer them. */
  readonly schemaMark?: string;
}

/** The changes after `from`, up to and with `to`. Without `from` it is the first copy. */
export interface IntervalBounds extends IntervalEnd {
  readonly from?: string;
  readonly fromMark?: string;
}

export interface Head {
  /** The source is complete up to here. */
  readonly position: string;
  readonly timeMs: number;
  /** How far a target that has reached this position is behind. */
  readonly idleLagMs: number;
  readonly warning?: string;
  /** Undefined if there is nothing to load yet. */
  readonly next?: IntervalEnd;
  /** No row has changed up to `next`, so the follower stores that position and loads nothing. */
  readonly isEmpty?: boolean;
}

/**
 * What puts these changes after all earlier ones: a column of each row, or one number for all rows, from 0 to
 * `MAX_ORDER`. Rows come in any order and in any unit. Of one key's changes the highest counts, and at equal order a row
 * beats a retraction. So a source gives only the outcome of a transaction that changes a key several times.
 */
type ChangeOrder = { readonly column: string } | { readonly value: string };

export interface Changes {
  /**
   * Its table names its key. `+I` is only for a key that had no row, or whose retraction is among the changes. Without
   * `ROW_KIND`, as in a first copy, every row is an insert.
   */
  readonly scan: ScanRequest;
  readonly order: ChangeOrder;
  /** Whether it reads a version that, once it is gone, a restart would ask for in vain. */
  readonly isPinned: boolean;
}

export interface ChangeTarget {
  /** How messages show its address. */
  readonly label: string;
  /** The part of the address that names the table and may not change under a follower. Positions store it. */
  identityOf(address: string): string;
  /** It keeps every change as a row, with its kind and its order, instead of applying it. */
  readonly isLog?: true;
  /** They take the place of the user's own. */
  optionsFor(order: ChangeOrder, isFirst: boolean): Options;
  /** Options that save work when a request id is never used for another request, as an interval's is not. */
  readonly uniqueIdOptions: Options;
  /**
   * A load that keeps the target healthy, such as a compaction, if the receipt of an interval shows that one is due.
   * It runs beside later intervals, one at a time.
   */
  upkeep?(into: Omit<LoadRequest, "scan">, receipt: Facts): LoadRequest | undefined;
}

/** Under another key than the source's, an update would leave the old row behind, or a delete would miss its row. */
export function checkChangeKey(
  table: string,
  key: readonly string[],
  { changeKey = [], keyParts }: Partial<ChangeKey>,
): void {
  const parts = Object.entries(keyParts ?? Object.fromEntries(changeKey.map((name) => [name, [name]])));
  const partsOf = (column: string): readonly string[] | undefined =>
    parts.find(([name]) => name.toLowerCase() === column.toLowerCase())?.[1];
  const covered = key.flatMap((column) => partsOf(column) ?? []);
  const isWhole = parts.every(([, reads]) => reads.every((name) => covered.includes(name)));
  if (changeKey.length === 0 || (isWhole && key.every(partsOf))) return;
  throw invalidRequest(
    `${table} has the key (${key.join(", ")}), but the source's changes have the key (${changeKey.join(", ")}), ` +
      "so updates and deletes would miss their rows. Give the table the source's key.",
  );
}

/** The request's columns and those that say what changed. No columns still means all of them. */
export function columnsWith({ columns }: ScanRequest, ...needed: string[]): readonly string[] {
  return columns.length === 0 ? columns : [...new Set([...columns, ...needed])];
}
