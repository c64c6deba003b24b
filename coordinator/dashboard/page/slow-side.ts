// Divides the time in a job's profile among the parties that a row passes.
import { type Profile, WAITING_FOR_READER } from "../../../shared/reader/profile.ts";
import { sum } from "./format.ts";

type Side = "source" | "workers" | "reader" | "target";

export interface Share {
  readonly side: Side;
  /** From 0 to 1. */
  readonly part: number;
}

/** Every other time is the workers' own. */
const SIDES: Readonly<Record<string, Side>> = {
  "source ms": "source",
  [WAITING_FOR_READER]: "reader",
  "writing ms": "target",
};
/** Less than this is mostly the loading of code. */
const LEAST_TELLING_MS = 500;

const VERDICTS: Record<Side, readonly [string, string]> = {
  source: [
    "The source is the slow side",
    "Workers mostly wait for the disk, S3 or the database. More slots help only if it can serve more at once.",
  ],
  workers: [
    "The workers are the slow side",
    "They mostly decode, merge, filter or compute. Fewer columns help, and so do more workers if the job has units for them.",
  ],
  reader: [
    "The reader is the slow side",
    "Workers mostly wait for the client or its network to take their rows. More workers would not help.",
  ],
  target: ["Writing is the slow side", "Workers mostly encode rows and wait for the target to take them."],
};

/** In the order in which a row passes them. Empty if the profile has no times. */
export function sharesOf(profile: Profile, isLoad: boolean): Share[] {
  const times = timesOf(profile);
  const total = sum(times, ([, ms]) => ms);
  // A load's reader is its coordinator, which takes only receipts.
  const sideOf = (name: string): Side =>
    isLoad && name === WAITING_FOR_READER ? "workers" : (SIDES[name] ?? "workers");
  const sides: Side[] = total > 0 ? ["source", "workers", isLoad ? "target" : "reader"] : [];
  return sides.map((side) => ({ side, part: sum(times, ([name, ms]) => (sideOf(name) === side ? ms : 0)) / total }));
}

/** A heading, and what follows from it. */
export function verdictOf(profile: Profile, isLoad: boolean): readonly [string, string] {
  if (sum(timesOf(profile), ([, ms]) => ms) < LEAST_TELLING_MS) {
    return ["Too little work to name a slow side", "The workers have spent under half a second on it."];
  }
  const [slowest] = sharesOf(profile, isLoad).sort((a, b) => b.part - a.part);
  if (slowest.part > 0.5) return VERDICTS[slowest.side];
  return ["No side is much slower than the others", "None takes more than half of the time."];
}

function timesOf(profile: Profile): [string, number][] {
  return Object.entries(profile).filter(([name]) => name.endsWith(" ms"));
}
