// What is said when a job has ended well.
import type { JobOutline } from "../../client/engine.ts";
import type { Progress } from "../../shared/reader/link.ts";
import { timeSpan } from "../../shared/runtime/time-span.ts";
import { counted, scaled } from "./amounts.ts";

const MINUTE_MS = 60_000;
/** In the order in which a row passes them. */
const ACTIVITIES = [
  "source",
  "decode",
  "merge",
  "filter",
  "SQL",
  "framing",
  "encoding",
  "writing",
  "waiting for the reader",
];

export function summaryOf({ version, job }: JobOutline, { rows, bytes, retries }: Progress, ms: number): string {
  const time = ms < MINUTE_MS ? `${(ms / 1000).toFixed(2)} s` : timeSpan(ms);
  const parts = [`${counted(rows, "row")} (${scaled(bytes, " ")}B) in ${time}`, `version: ${version}`];
  if (retries > 0) parts.push(counted(retries, "retry", "retries"));
  if (job !== undefined) parts.push(`job ${job}`);
  return parts.join("; ");
}

/** Lines of `name: number`: the plan's counts, the reading's, and the times with their shares. */
export function profileOf({ counts }: JobOutline, progress: Progress, planningMs: number): string[] {
  const { profile = {}, units, rows, bytes, retries } = progress;
  const figures = Object.entries(profile);
  const rank = (name: string): number => ACTIVITIES.indexOf(name.slice(0, -" ms".length));
  const times = figures.filter(([name]) => name.endsWith(" ms")).sort(([a], [b]) => rank(a) - rank(b));
  const totalMs = times.reduce((sum, [, ms]) => sum + ms, 0);
  const amounts = [
    ...Object.entries({ ...counts, units, retries }),
    ...figures.filter(([name]) => !name.endsWith(" ms")).sort(),
    ...Object.entries({ rows, "arrow bytes": bytes, "planning ms": planningMs }),
  ];
  return [
    ...amounts.map(([name, amount]) => `${name}: ${Math.round(amount)}`),
    ...times.map(([name, ms]) => `${name}: ${Math.round(ms)} (${Math.round((100 * ms) / totalMs)}%)`),
  ];
}
