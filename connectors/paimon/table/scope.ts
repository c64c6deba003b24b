import { invalidRequest, notSupported, sourceChanged } from "../../../shared/runtime/errors.ts";
import { invalidOption, type Options } from "../../../shared/runtime/options.ts";
import type { Branch } from "../metadata/branch.ts";
import { fingerprintOf, type Snapshot } from "../metadata/snapshot.ts";
import { storedChoice } from "../model/stored-options.ts";
import { BranchView, checkSameColumns, type TableContext } from "./branch-view.ts";
import { resolveInterval, type SnapshotInterval, wantsPairs } from "./interval.ts";
import { lastCompaction, lastSnapshotAt, snapshotById, travel, versionOption } from "./time-travel.ts";

const FINGERPRINTS = "incremental-between-fingerprints";

/** A branch at one snapshot, or before its first. */
export interface State {
  readonly view: BranchView;
  readonly snapshot?: Snapshot;
}

/** What a scan has pinned. `views` starts with the branch that was asked for. */
export type Scope = { readonly views: readonly BranchView[] } & (
  | {
      readonly kind: "states" /** Each partition comes from the first that has it. */;
      readonly states: readonly State[];
    }
  | { readonly kind: "changes"; readonly interval: SnapshotInterval }
);

/** The branch that is read together with another, and whether its partitions win. */
export interface Companion {
  readonly name: string;
  readonly option: string;
  readonly wins: boolean;
}

export async function pinScope(context: TableContext, branch: string, warnings: string[]): Promise<Scope> {
  const view = await BranchView.open(context, branch);
  const companion = companionOf(view);
  const other = companion && (await BranchView.find(context, companion.name));
  if (companion !== undefined && other === undefined) {
    warnings.push(`${companion.option} names branch ${companion.name}, which does not exist. Only ${branch} is read.`);
  }
  await checkFingerprints(view.branch, view.options);
  const interval = await resolveInterval(view.branch, view.options, warnings);
  checkIncrementalOptions(view, interval);
  if (interval !== undefined) {
    if (companion === undefined || other === undefined) return { kind: "changes", views: [view], interval };
    throw notSupported(
      `An incremental read cannot follow ${companion.option}. Add -o ${companion.option}= to read branch ${branch} alone.`,
    );
  }
  const state = await stateOf(view, await travel(view.branch, view.options));
  if (other === undefined) return { kind: "states", views: [state.view], states: [state] };
  const otherState = await stateOf(other, await travelAlong(other, state));
  checkSameColumns(state.view, otherState.view);
  const states = companion?.wins ? [otherState, state] : [state, otherState];
  return { kind: "states", views: [state.view, otherState.view], states };
}

export function companionOf({ name, options }: BranchView): Companion | undefined {
  const option = ["scan.fallback-branch", "scan.primary-branch"].find((candidate) => options[candidate]?.trim());
  if (option === undefined || options[option].trim() === name) return undefined;
  return { name: options[option].trim(), option, wins: option === "scan.primary-branch" };
}

/** Time travel reads with the schema of its snapshot; a plain read, with the latest. */
export async function stateOf(view: BranchView, past: Snapshot | undefined): Promise<State> {
  const snapshot = past ?? (await lastCompaction(view.branch, view.options)) ?? (await view.branch.latestSnapshot());
  return { view: await view.withSchema(past?.schemaId), snapshot };
}

/** Ids differ between branches, so Java goes by the snapshot's time, and failing that takes the first. */
async function travelAlong({ branch }: BranchView, { view, snapshot }: State): Promise<Snapshot | undefined> {
  if (snapshot === undefined || versionOption(view.options) !== "scan.snapshot-id") return travel(branch, view.options);
  return (await lastSnapshotAt(branch, snapshot.timeMillis)) ?? snapshotById(branch, 1);
}

/** An option that would be ignored is a mistake in the request. */
function checkIncrementalOptions({ context }: BranchView, interval: SnapshotInterval | undefined): void {
  const { requestOptions } = context;
  const idle = ["incremental-between-scan-mode", "incremental-diff"].find((name) => name in requestOptions);
  if (interval === undefined && idle !== undefined) {
    throw invalidRequest(`${idle} needs incremental-between or incremental-between-timestamp.`);
  }
  if (wantsPairs(requestOptions) && interval !== undefined && interval.kind !== "diff" && interval.kind !== "empty") {
    throw invalidRequest("incremental-diff=pairs needs incremental-between-scan-mode=diff, or two tags.");
  }
}

/**
 * Refuses an interval whose ends are no longer the snapshots that the request saw. A branch reads each snapshot once,
 * so those that are checked here are those that are planned.
 */
async function checkFingerprints(branch: Branch, options: Options): Promise<void> {
  if (!(FINGERPRINTS in options)) return;
  const expected = options[FINGERPRINTS].split(",").map((fingerprint) => fingerprint.trim());
  if (expected.length !== 2)
    throw invalidOption(FINGERPRINTS, options[FINGERPRINTS], "START,END, of which one may be empty");
  const ids = /^\s*(\d{1,15})\s*,\s*(\d{1,15})\s*$/.exec(options["incremental-between"] ?? "")?.slice(1);
  if (ids === undefined || storedChoice(options, "incremental-between-scan-mode", "auto") !== "net") {
    throw invalidRequest(`${FINGERPRINTS} needs two snapshot ids in incremental-between, and the net mode.`);
  }
  for (const [i, id] of ids.map(Number).entries()) {
    if (expected[i] === "") continue;
    const snapshot = await branch.findSnapshot(id);
    if (snapshot !== undefined && fingerprintOf(snapshot) === expected[i]) continue;
    const hasExpired = snapshot === undefined && id < ((await branch.earliestSnapshot())?.id ?? 0);
    const what = hasExpired
      ? "has expired"
      : `is ${snapshot === undefined ? "gone" : "another commit than before"}: the table was rolled back or made anew`;
    throw sourceChanged(`Snapshot ${id} of ${branch} ${what}.`);
  }
}
