import { invalidRequest, notFound, type TrawlError } from "../../../shared/runtime/errors.ts";
import { choiceOption, invalidOption, type Options } from "../../../shared/runtime/options.ts";
import type { Branch } from "../metadata/branch.ts";
import { formatMillis, type Snapshot } from "../metadata/snapshot.ts";
import { isEnabled, storedChoice } from "../model/stored-options.ts";
import type { BranchView } from "./branch-view.ts";
import { lastSnapshotAt, parseTime, snapshotById, versionOption } from "./time-travel.ts";

/** The changes after one snapshot, up to and with another. */
export type SnapshotInterval =
  | { readonly kind: "empty" }
  | (Ends & {
      /** The request named tags that the net mode would take for snapshot ids. */
      readonly hasNumbersForTags?: boolean;
    });

type Ends =
  | { readonly kind: "delta" | "changelog"; readonly startId: number; readonly endId: number }
  /** Without `start`, the interval begins before the first commit. */
  | { readonly kind: "diff" | "net"; readonly start?: Snapshot; readonly end: Snapshot };

type Mode = "delta" | "changelog" | "diff" | "net";

/** As the end of an interval. */
export const LATEST = "latest";

const EMPTY: SnapshotInterval = { kind: "empty" };

/** Undefined unless the options ask for an incremental read. */
export async function resolveInterval(
  branch: Branch,
  options: Options,
  warnings: string[],
): Promise<SnapshotInterval | undefined> {
  const mode = modeOf(options);
  const name = versionOption(options);
  if (name === "latest-delta") {
    const latest = await branch.latestSnapshot();
    if (latest === undefined) return EMPTY;
    const isAuto = storedChoice(options, "incremental-between-scan-mode", "auto") === "auto";
    return betweenIds(branch, isAuto ? "delta" : mode, latest.id - 1, latest.id, warnings);
  }
  if (name !== "incremental-between" && name !== "incremental-between-timestamp") return undefined;
  const ends = options[name].split(",").map((end) => end.trim());
  if (ends.length !== 2 || ends.includes("")) throw invalidOption(name, options[name], "an interval START,END");
  if (name === "incremental-between-timestamp") {
    const endMillis = ends[1] === LATEST ? Number.POSITIVE_INFINITY : parseTime(name, ends[1]);
    return betweenTimes(branch, mode, parseTime(name, ends[0]), endMillis);
  }
  // A tag of that name keeps its meaning.
  if (ends[1] === LATEST && (await branch.findTag(LATEST)) === undefined) {
    return untilLatest(branch, options, ends[0], warnings);
  }
  const areNumbers = ends.every((end) => /^\d+$/.test(end));
  // As in Java, tags come first: tags named 1 and 5 hide those snapshots. In the net mode it is the other way round.
  const areIds = mode === "net" && areNumbers && !isEnabled(options, "incremental-between-tag-to-snapshot");
  const [startTag, endTag] = areIds ? [] : await Promise.all(ends.map((end) => branch.findTag(end)));
  if (startTag !== undefined && endTag !== undefined) {
    const interval = await betweenTags(branch, options, startTag, endTag, warnings);
    return interval.kind === "empty" ? interval : { ...interval, hasNumbersForTags: areNumbers };
  }
  const stray = ends.find((end, i) => !/^\d{1,15}$/.test(end) && [startTag, endTag][i] === undefined);
  if (stray !== undefined) throw notFound(`In ${name}, "${stray}" is neither a snapshot id nor a tag of ${branch}.`);
  if (!areNumbers) throw invalidOption(name, options[name], "two tags or two snapshot ids");
  return betweenIds(branch, mode, Number(ends[0]), Number(ends[1]), warnings);
}

/** Whether `incremental-diff` asks for `-U` and `+U` pairs from whole states. */
export function wantsPairs(options: Options): boolean {
  return choiceOption(options, "incremental-diff", ["java", "pairs"]) === "pairs";
}

/** Whether the request itself chose a mode or a contract. One that the table stores is not the user's word. */
export function isStated(
  { context }: BranchView,
  option: "incremental-between-scan-mode" | "incremental-diff",
): boolean {
  return storedChoice(context.requestOptions, option, "auto") !== "auto";
}

function modeOf(options: Options): Mode {
  const mode =
    choiceOption(options, "incremental-between-scan-mode", ["auto", "delta", "changelog", "diff", "net"]) ?? "auto";
  if (mode !== "auto") return mode;
  return storedChoice(options, "changelog-producer", "none") === "none" ? "delta" : "changelog";
}

/** From a snapshot id, this is read like two ids, and from a tag like two tags. */
async function untilLatest(
  branch: Branch,
  options: Options,
  start: string,
  warnings: string[],
): Promise<SnapshotInterval> {
  const latest = await branch.latestSnapshot();
  if (/^\d{1,15}$/.test(start)) return betweenIds(branch, modeOf(options), Number(start), latest?.id ?? 0, warnings);
  const tag = await branch.findTag(start);
  if (tag === undefined)
    throw notFound(`In incremental-between, "${start}" is neither a snapshot id nor a tag of ${branch}.`);
  return betweenTags(branch, options, tag, latest ?? tag, warnings);
}

async function betweenTags(
  branch: Branch,
  options: Options,
  start: Snapshot,
  end: Snapshot,
  warnings: string[],
): Promise<SnapshotInterval> {
  checkOrder(start.id, end.id, (id) => `snapshot ${id}`);
  const asked = storedChoice(options, "incremental-between-scan-mode", "auto");
  if (asked === "net") return start.id === end.id ? EMPTY : { kind: asked, start, end };
  if (isEnabled(options, "incremental-between-tag-to-snapshot")) {
    if (asked !== "diff") return betweenIds(branch, modeOf(options), start.id, end.id, warnings);
    throw invalidRequest("incremental-between-tag-to-snapshot does not go with the diff mode.");
  }
  if (asked === "delta" || asked === "changelog") {
    warnings.push(
      `Two tags are always read as a diff. For the ${asked}, add incremental-between-tag-to-snapshot=true.`,
    );
  }
  return start.id === end.id ? EMPTY : { kind: "diff", start, end };
}

async function betweenIds(
  branch: Branch,
  mode: Mode,
  startId: number,
  endId: number,
  warnings: string[],
): Promise<SnapshotInterval> {
  checkOrder(startId, endId, (id) => `snapshot ${id}`);
  if (startId === endId) return EMPTY;
  const earliest = await branch.earliestSnapshot();
  if (earliest === undefined) {
    warnings.push(`${branch} has no snapshots yet, so the interval is empty.`);
    return EMPTY;
  }
  const end = await snapshotById(branch, endId);
  if (mode === "net" && startId === 0) return { kind: mode, end };
  if (mode === "diff" || mode === "net") return { kind: mode, start: await snapshotById(branch, startId), end };
  if (startId < earliest.id - 1) throw startsTooEarly(branch, `after snapshot ${startId}`, earliest);
  return { kind: mode, startId, endId };
}

async function betweenTimes(
  branch: Branch,
  mode: Mode,
  startMillis: number,
  endMillis: number,
): Promise<SnapshotInterval> {
  checkOrder(startMillis, endMillis, formatMillis);
  const earliest = await branch.earliestSnapshot();
  if (earliest === undefined || startMillis === endMillis) return EMPTY;
  const start = await lastSnapshotAt(branch, startMillis);
  // Java starts at the earliest snapshot here, and so leaves out changes without a word.
  if (start === undefined && earliest.id > 1) throw startsTooEarly(branch, `at ${formatMillis(startMillis)}`, earliest);
  const end = await lastSnapshotAt(branch, endMillis);
  if (end === undefined || end.id === start?.id) return EMPTY;
  return mode === "diff" || mode === "net"
    ? { kind: mode, start, end }
    : { kind: mode, startId: start?.id ?? 0, endId: end.id };
}

function checkOrder(start: number, end: number, spell: (end: number) => string): void {
  if (start <= end) return;
  throw invalidRequest(`The incremental interval starts at ${spell(start)}, after its end, ${spell(end)}.`);
}

function startsTooEarly(branch: Branch, start: string, earliest: Snapshot): TrawlError {
  return notFound(
    `The incremental interval starts ${start}, in history that has expired: the earliest snapshot of ${branch} is ` +
      `${earliest.id}, of ${formatMillis(earliest.timeMillis)}. Start later, or read the whole table.`,
  );
}
