import type { Options } from "../../../shared/runtime/options.ts";
import { MAIN_BRANCH } from "../metadata/branch.ts";
import type { Pin } from "../model/spec.ts";
import { storedChoice } from "../model/stored-options.ts";
import { LATEST, type SnapshotInterval } from "../table/interval.ts";
import type { Scope, State } from "../table/scope.ts";
import { parseTime, versionOption } from "../table/time-travel.ts";

/** The version of a scan for people, and the files whose loss ends it. */
export function describeScope(scope: Scope): { version: string; pins: Pin[] } {
  if (scope.kind === "states") {
    const named = scope.states.length > 1 || scope.views[0].name !== MAIN_BRANCH;
    const versions = scope.states.map(({ view, snapshot }) => {
      const version = snapshot === undefined ? "no snapshot" : `snapshot ${snapshot.id}`;
      return named ? `${version} of branch ${view.name}` : version;
    });
    return { version: versions.join(", then "), pins: scope.states.flatMap(({ snapshot }) => snapshot?.pin ?? []) };
  }
  const { interval } = scope;
  if (interval.kind === "empty") return { version: "an empty interval", pins: [] };
  if ("end" in interval) {
    const { start, end } = interval;
    return {
      version: `${interval.kind} of snapshots (${start?.id ?? 0}, ${end.id}]`,
      pins: start ? [start.pin, end.pin] : [end.pin],
    };
  }
  const pins = [interval.startId + 1, interval.endId].map((id) => scope.views[0].branch.pinOf(id));
  return { version: `${interval.kind} of snapshots (${interval.startId}, ${interval.endId}]`, pins };
}

/** The options that make a later scan read this same version; undefined if there are none that do. */
export function pinningOptions(scope: Scope): Options | undefined {
  if (namesFixedVersion(scope.views[0].options)) return {};
  const { options } = scope.views[0];
  if (scope.kind !== "states") return pinInterval(scope.interval, options);
  const pins = pinStates(scope.states);
  // That mode takes no version.
  return pins && storedChoice(options, "scan.mode", "default") === "compacted-full"
    ? { ...pins, "scan.mode": "default" }
    : pins;
}

/** A time that is still to come names the latest snapshot, whichever that is by then. */
function namesFixedVersion(options: Options): boolean {
  const name = versionOption(options);
  if (name === undefined || name === "latest-delta") return false;
  if (endsInLatest(options)) return false;
  return !name.includes("timestamp") || parseTime(name, options[name].split(",").at(-1) as string) < Date.now();
}

function endsInLatest(options: Options): boolean {
  const interval = options["incremental-between"] ?? options["incremental-between-timestamp"];
  return interval?.split(",").at(-1)?.trim() === LATEST;
}

function pinStates(states: readonly State[]): Options | undefined {
  const snapshots = states.flatMap(({ snapshot }) => snapshot ?? []);
  if (snapshots.length === 0) return {};
  if (snapshots.length < states.length) return undefined;
  if (states.length === 1) return { "scan.snapshot-id": `${snapshots[0].id}` };
  // Ids differ between branches, and only a time names the latest snapshot of both.
  return { "scan.timestamp-millis": `${Math.max(...snapshots.map(({ timeMillis }) => timeMillis))}` };
}

function pinInterval(interval: SnapshotInterval, options: Options): Options {
  if (interval.kind === "empty") return {};
  const ends = "end" in interval ? [interval.start?.id ?? 0, interval.end.id] : [interval.startId, interval.endId];
  const between = { "incremental-between": ends.join() };
  if (endsInLatest(options)) return { ...between, "incremental-between-scan-mode": interval.kind };
  if (versionOption(options) !== "latest-delta") return between;
  return { ...between, "scan.mode": "incremental", "incremental-between-scan-mode": interval.kind };
}
