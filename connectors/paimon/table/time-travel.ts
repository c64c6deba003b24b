import { floorDivide } from "../../../shared/columns/values/numbers.ts";
import { parseInstant } from "../../../shared/columns/values/text.ts";
import { invalidRequest, notFound, notSupported } from "../../../shared/runtime/errors.ts";
import { didYouMean } from "../../../shared/runtime/nearest.ts";
import { integerOption, invalidOption, type Options } from "../../../shared/runtime/options.ts";
import type { Branch } from "../metadata/branch.ts";
import { formatMillis, type Snapshot } from "../metadata/snapshot.ts";
import { storedChoice } from "../model/stored-options.ts";
import { VERSION_OPTIONS } from "./options.ts";

type VersionOption = (typeof VERSION_OPTIONS)[number];

const BATCH_COMMIT = 2n ** 63n - 1n;

/** The version options that each `scan.mode` goes with; none means that it takes none. */
const SCAN_MODES: Readonly<Record<string, readonly VersionOption[]>> = {
  latest: [],
  full: [],
  "latest-full": [],
  "latest-delta": [],
  "compacted-full": [],
  "from-snapshot": ["scan.snapshot-id", "scan.tag-name", "scan.watermark", "scan.version"],
  "from-snapshot-full": ["scan.snapshot-id"],
  "from-timestamp": ["scan.timestamp-millis", "scan.timestamp"],
  incremental: ["incremental-between", "incremental-between-timestamp"],
};

/** The one option that says what to read; undefined for the latest state. */
export function versionOption(options: Options): VersionOption | "latest-delta" | undefined {
  const given = VERSION_OPTIONS.filter((name) => name in options);
  if (given.length > 1) throw invalidRequest(`Options ${given.join(" and ")} conflict. Give only one of them.`);
  const mode = storedChoice(options, "scan.mode", "default");
  if (mode === "default") return given[0];
  if (!Object.hasOwn(SCAN_MODES, mode)) {
    const known = Object.keys(SCAN_MODES).join(", ");
    throw notSupported(`scan.mode=${mode} is not supported. Use default, ${known}.`);
  }
  const wanted = SCAN_MODES[mode];
  if (given.length === 0 ? wanted.length > 0 : !wanted.includes(given[0])) {
    const needs = wanted.length === 0 ? `does not go with ${given[0]}` : `needs ${wanted.join(" or ")}`;
    throw invalidRequest(`scan.mode=${mode} ${needs}.`);
  }
  return mode === "latest-delta" ? mode : given[0];
}

/** The past state that the options name; undefined if they name none. */
export async function travel(branch: Branch, options: Options): Promise<Snapshot | undefined> {
  const name = versionOption(options);
  switch (name) {
    case "scan.snapshot-id":
      return snapshotById(branch, integerOption(options, name) as number);
    case "scan.tag-name":
      return snapshotByTag(branch, options[name].trim());
    case "scan.timestamp-millis":
      return snapshotByTime(branch, integerOption(options, name) as number);
    case "scan.timestamp":
      return snapshotByTime(branch, parseTime(name, options[name]));
    case "scan.watermark":
      return snapshotByWatermark(branch, parseWatermark(name, options[name]));
    case "scan.version":
      return snapshotByVersion(branch, options[name].trim());
    default:
      return undefined;
  }
}

/** Milliseconds since 1970, or a date and time that is UTC unless it has an offset. */
export function parseTime(option: string, text: string): number {
  if (/^\s*-?\d{1,16}\s*$/.test(text)) return Number(text);
  const seconds = parseInstant(text.trim());
  if (seconds === undefined)
    throw invalidOption(option, text, "a time such as 2026-01-31 12:00:00, or epoch milliseconds");
  return Number(floorDivide(seconds.numerator * 1000n, seconds.denominator));
}

export async function snapshotById(branch: Branch, id: number): Promise<Snapshot> {
  const snapshot = await branch.findSnapshot(id);
  if (snapshot !== undefined) return snapshot;
  const ids = await branch.listIds("snapshot");
  const kept = ids.length === 0 ? "It has no snapshots" : `It has snapshots ${ids[0]} to ${ids.at(-1)}`;
  const expired = id >= 1 && id < ids[0];
  throw notFound(`Snapshot ${id} of ${branch} ${expired ? "has expired" : "does not exist"}. ${kept}.`);
}

async function snapshotByTag(branch: Branch, name: string): Promise<Snapshot> {
  const snapshot = await branch.findTag(name);
  if (snapshot !== undefined) return snapshot;
  throw notFound(`${branch} has no tag "${name}".${didYouMean(name, await branch.tagNames())}`);
}

async function snapshotByTime(branch: Branch, millis: number): Promise<Snapshot> {
  const snapshot = await lastSnapshotAt(branch, millis);
  if (snapshot !== undefined) return snapshot;
  const earliest = await branch.earliestSnapshot();
  const hint =
    earliest === undefined ? "" : ` The earliest, ${earliest.id}, is of ${formatMillis(earliest.timeMillis)}.`;
  throw notFound(`${branch} has no snapshot at or before ${formatMillis(millis)}.${hint}`);
}

async function snapshotByVersion(branch: Branch, version: string): Promise<Snapshot> {
  const tagged = await branch.findTag(version);
  if (tagged !== undefined) return tagged;
  if (version.startsWith("watermark-")) {
    return snapshotByWatermark(branch, parseWatermark("scan.version", version.slice("watermark-".length)));
  }
  return /^\d+$/.test(version) ? snapshotById(branch, Number(version)) : snapshotByTag(branch, version);
}

function parseWatermark(option: string, text: string): number {
  if (!/^\s*-?\d+\s*$/.test(text)) throw invalidOption(option, text, "a watermark, which is a whole number");
  return Number(text);
}

/** The first snapshot that has reached it. A commit without a watermark inherits that of the one before. */
async function snapshotByWatermark(branch: Branch, watermark: number): Promise<Snapshot> {
  const behind = (snapshot: Snapshot): boolean => snapshot.watermark === undefined || snapshot.watermark < watermark;
  const last = await lastSnapshotWhere(branch, behind);
  const next = await (last === undefined ? branch.earliestSnapshot() : branch.findSnapshot(last.id + 1));
  if (next !== undefined && !behind(next)) return next;
  throw notFound(`${branch} has no snapshot with a watermark of ${watermark} or later.`);
}

/**
 * For `scan.mode=compacted-full`, the last compaction, or the last full one if the table makes those regularly.
 * Undefined in any other mode, and if there is none.
 */
export async function lastCompaction(branch: Branch, options: Options): Promise<Snapshot | undefined> {
  if (storedChoice(options, "scan.mode", "default") !== "compacted-full") return undefined;
  const every = BigInt(integerOption(options, "full-compaction.delta-commits", 1) ?? 1);
  const latest = await branch.latestSnapshot();
  for (let snapshot = latest; snapshot !== undefined; snapshot = await branch.findSnapshot(snapshot.id - 1)) {
    if (snapshot.commitKind !== "COMPACT") continue;
    const identifier = (await snapshot.json.optionalLong("commitIdentifier")) ?? BATCH_COMMIT;
    if (identifier === BATCH_COMMIT || identifier % every === 0n) return snapshot;
  }
  return undefined;
}

export function lastSnapshotAt(branch: Branch, millis: number): Promise<Snapshot | undefined> {
  return lastSnapshotWhere(branch, ({ timeMillis }) => timeMillis <= millis);
}

/** A binary search, for a test that holds up to some snapshot and for none after it. */
async function lastSnapshotWhere(
  branch: Branch,
  holds: (snapshot: Snapshot) => boolean,
): Promise<Snapshot | undefined> {
  const [earliest, latest] = await Promise.all([branch.earliestSnapshot(), branch.latestSnapshot()]);
  if (earliest === undefined || latest === undefined || !holds(earliest)) return undefined;
  let found = earliest;
  for (let high = latest.id; found.id < high; ) {
    const middle = await branch.snapshot(Math.ceil((found.id + high) / 2));
    if (holds(middle)) found = middle;
    else high = middle.id - 1;
  }
  return found;
}
