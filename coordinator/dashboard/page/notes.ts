// What has happened to a job, in sentences.
import { describeWait } from "../../../shared/runtime/patience.ts";
import type { JobDetail, JobView } from "../views.ts";
import { clockTime, count, counted, duration } from "./format.ts";
import { SILENT_JOB_MS } from "./rates.ts";

export interface Note {
  /** The name of its colour. */
  readonly tone: "failed" | "straggler" | "succeeded" | "running" | "stopped";
  readonly text: string;
}

/** Why the job failed or is not moving, if so. */
export function troubleOf({ status, error, reader, progress, seenAt }: JobView, now: number): Note | undefined {
  const warning = (text: string): Note => ({ tone: "straggler", text });
  if (status === "failed") return { tone: "failed", text: error ?? "" };
  if (reader === "gone" && status === "expired") return warning("Its reader went away and never came back.");
  if (reader === "gone") return warning(`Its reader has gone. Nothing has been read since ${clockTime(seenAt, now)}.`);
  if (reader !== undefined) {
    return { tone: "stopped", text: status === "expired" ? "No reader came for it." : "Waiting for a reader." };
  }
  if (status !== "running") return undefined;
  if (now - seenAt >= SILENT_JOB_MS) {
    return warning(`It has saved no progress for ${duration(now - seenAt)}. The server that ran it may have gone.`);
  }
  return progress.waiting && warning(describeWait(progress.waiting).replace(/^w/, "W"));
}

export function notesOf(job: JobDetail, now: number): Note[] {
  const { status, errorCode, failedInPlanning, streams, streamsRead, expiresAt, warnings } = job;
  const notes: Note[] = [];
  const trouble = troubleOf(job, now);
  if (trouble !== undefined) {
    const { tone, text } = trouble;
    const partlyRead = streamsRead > 0 ? ` ${count(streamsRead)} of its ${count(streams)} streams have been read.` : "";
    if (status === "failed")
      notes.push({ tone, text: `${failedInPlanning ? "Planning failed. " : ""}${text} (${errorCode})` });
    else if (status !== "pending") notes.push(trouble);
    else
      notes.push({ tone, text: `${text}${partlyRead} Without a reader it expires at ${clockTime(expiresAt, now)}.` });
  }
  const outcome = loadOutcomeOf(job);
  if (outcome !== undefined) notes.push(outcome);
  return [...notes, ...warnings.map((text): Note => ({ tone: "straggler", text }))];
}

function loadOutcomeOf({ load, status, progress, failedInPlanning }: JobDetail): Note | undefined {
  if (load === undefined) return undefined;
  if (status === "succeeded")
    return { tone: "succeeded", text: `The load committed ${counted(progress.rows, "row")}.` };
  const left = (usual: string): string => (failedInPlanning ? undefined : load.afterFailure) ?? usual;
  switch (load.phase) {
    case "writing":
      return undefined;
    case "committing":
      return { tone: "running", text: "The load is committing, and can no longer be cancelled." };
    case "stuck":
      return { tone: "straggler", text: "It is not known whether the target has this load's rows." };
    case "kept":
      return { tone: "stopped", text: left("The load has committed nothing. Its finished units wait for a repeat.") };
    case "aborting":
      return status === "running"
        ? { tone: "straggler", text: "The load has stopped, and is removing what it wrote." }
        : { tone: "stopped", text: left("The load kept nothing: the target has none of its rows.") };
  }
}
