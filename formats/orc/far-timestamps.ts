import { isBeyondNanos } from "../wide-timestamps.ts";
import type { Message } from "./protobuf.ts";

const STATISTICS = { values: 1, time: 9 };
/** In the writer's zone, which is all that old writers give, and in UTC. */
const BOUNDS = [1, 2, 3, 4];

/** Whether a column's statistics show a year that nanoseconds do not reach. */
export function hasFarTimestamp(statistics: Message | undefined): boolean {
  const bounds = statistics?.number(STATISTICS.values) ? statistics.message(STATISTICS.time) : undefined;
  return BOUNDS.some((field) => isBeyondNanos(Number(bounds?.signed(field) ?? 0)));
}
