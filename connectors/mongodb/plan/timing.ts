// Pins a scan's time, and settles before the first row what happens if the scan outlasts its snapshot.
import { ReadPreference } from "mongodb";
import { limitExceeded } from "../../../shared/runtime/errors.ts";
import { unlessRefused } from "../server/failure.ts";
import { pinTime } from "../server/snapshot.ts";
import type { MongoSpec, Resume } from "../spec.ts";
import { type Planning, WIRE_VERSION } from "./opened.ts";
import { MEBIBYTE } from "./sizing.ts";

const DEFAULT_WINDOW_SECONDS = 300;
/** What one cursor delivers from a busy server far away, and from an idle one nearby. */
const BYTES_A_SECOND = { slow: 10 * MEBIBYTE, fast: 300 * MEBIBYTE };
const START_SECONDS = 5;
/** Older secondaries delete a moved chunk 15 minutes after the move, by default. */
const MAX_SECONDARY_CURSOR_AGE_MS = 10 * 60 * 1000;

export interface Timing {
  readonly spec: Pick<MongoSpec, "snapshot" | "notBefore" | "outlastsSnapshot" | "maxCursorAgeMs" | "v">;
  readonly version: string;
  readonly warnings: string[];
}

/** Call it last, so that planning uses up none of the snapshot's life. */
export async function settleTime(planning: Planning, bytes: number, units: number, resume: Resume): Promise<Timing> {
  const { deployment, survey, options, hints } = planning;
  const { snapshot, notBefore, version } = await pinTime(deployment, survey.namespace, options, options.clusterTime);
  const timing = (spec: Omit<Timing["spec"], "v">, shown: string, ...warnings: string[]): Timing => ({
    spec: { ...spec, v: spec.outlastsSnapshot ? 2 : 1, maxCursorAgeMs: maxCursorAge(planning, spec) },
    version: shown,
    warnings,
  });
  const whileKept = `${version}, while the server keeps it`;
  if (options.snapshot === "while-kept" && (snapshot ?? notBefore) !== undefined) {
    return timing({ snapshot, notBefore, outlastsSnapshot: true }, snapshot === undefined ? version : whileKept);
  }
  if (snapshot === undefined) return timing({ notBefore }, version);
  const { seconds: window, isKnown } = await snapshotWindow(planning);
  const share = bytes / Math.min(hints.parallelism, units);
  const [shortest, longest] = [share / BYTES_A_SECOND.fast, START_SECONDS + share / BYTES_A_SECOND.slow].map(
    Math.round,
  );
  if (longest < window) return timing({ snapshot }, version);
  const kept = `and the server keeps its snapshot for ${window} s${isKnown ? "" : " by default"}.`;
  const risk = `This scan may take ${longest} s, ${kept}`;
  if (options.snapshot === "on" || options.clusterTime !== undefined) {
    const remedy = "minSnapshotHistoryWindowInSeconds, or scan with -o mongodb.snapshot=while-kept.";
    if (isKnown && shortest > window)
      throw limitExceeded(`This scan takes at least ${shortest} s, ${kept} Raise ${remedy}`);
    return timing({ snapshot }, version, `${risk} If it expires, raise ${remedy}`);
  }
  const remedy =
    "For one snapshot or an error, add -o mongodb.snapshot=on, and raise minSnapshotHistoryWindowInSeconds.";
  if (resume === "key" || resume === "repeated key") {
    const outcome = "What is still unread when it expires is read as it is then, and each document once.";
    return timing({ snapshot, outlastsSnapshot: true }, whileKept, `${risk} ${outcome} ${remedy}`);
  }
  // With no key to go on from, a unit cannot leave its snapshot half way.
  const none = "no snapshot (the scan may outlast it)";
  return timing({ notBefore: snapshot }, none, `${risk} So it reads without one. ${remedy}`);
}

function maxCursorAge(
  { spec, deployment, wireVersion }: Planning,
  time: Omit<Timing["spec"], "v">,
): number | undefined {
  const readsSecondaryShards = spec.isSharded && deployment.client.readPreference.mode !== "primary";
  const mayLackSnapshot = time.snapshot === undefined || time.outlastsSnapshot;
  const mayMissMoved = readsSecondaryShards && mayLackSnapshot && wireVersion < WIRE_VERSION.endsStaleReads;
  return mayMissMoved ? MAX_SECONDARY_CURSOR_AGE_MS : undefined;
}

/** A router does not know it, and the `read` role may not ask. */
async function snapshotWindow({ deployment }: Planning): Promise<{ seconds: number; isKnown: boolean }> {
  const command = { getParameter: 1, minSnapshotHistoryWindowInSeconds: 1 };
  const reply = await deployment.client
    .db("admin")
    .command(command, { readPreference: ReadPreference.primary })
    .catch(unlessRefused);
  return { seconds: reply?.minSnapshotHistoryWindowInSeconds ?? DEFAULT_WINDOW_SECONDS, isKnown: reply !== undefined };
}
