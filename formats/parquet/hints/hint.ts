import type { DataType, TimeUnit } from "../../../shared/columns/types.ts";
import { TimeZone } from "../../../shared/columns/values/time-zone.ts";

/** What a writer says of one field in the footer's metadata. Nothing vouches for it, so it may be stale or false. */
export interface Hint {
  /** The type that the writer meant, or `stored` itself if the hint does not suit it. */
  refine(stored: DataType): DataType;
  /** Why no reader can know what the values of this leaf mean. */
  readonly unknown?: string;
  /** The unit that the writer held a timestamp in. */
  readonly timestampUnit?: TimeUnit;
  /** For a child of the stored type, as `childFields` lists them. */
  child(parent: DataType, index: number, name: string): Hint | undefined;
}

const OFFSET = /^[+-]([01]\d|2[0-3]):[0-5]\d$/;

/** A zone only says how an instant is shown, so one that Arrow's readers would refuse is replaced by UTC. */
export function arrowZone(name: string): string {
  return OFFSET.test(name) || (!/^(GMT[+-]|Z$)/i.test(name) && TimeZone.named(name)) ? name : "UTC";
}
