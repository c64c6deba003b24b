// What a job's record holds of a follower.
import type { Progress } from "../reader/link.ts";
import type { Facts } from "./plan.ts";

export interface FollowerRecord {
  /** Both without credentials. */
  readonly target: string;
  readonly state: string;
  /** The target holds every change up to here. A follower in its first copy has none. */
  readonly position?: string;
  /** The time of the source that the target has reached. Its age is the lag, which thus grows if the follower stalls. */
  readonly reachedAt?: number;
  /** How many reports it has made, of which the latest are kept for clients. */
  readonly reportCount: number;
  readonly reports: readonly Facts[];
  /** The job of the interval under way. */
  readonly load?: string;
  /** The sums of the intervals that have been loaded. */
  readonly loaded?: Progress;
  /** Its file in the state folder, by which it knows when another follower has taken that over. */
  readonly claim?: string;
  /** Tells a coordinator whether its own write was the one that took the follower over. */
  readonly owner?: string;
}

export function lagSecondsOf({ reachedAt }: Pick<FollowerRecord, "reachedAt">, now: number): number | undefined {
  return reachedAt === undefined ? undefined : Math.max(0, now - reachedAt) / 1_000;
}
