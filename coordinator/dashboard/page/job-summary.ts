// All of a job's screen but its attempts.
import type { Facts } from "../../../shared/jobs/plan.ts";
import type { JobDetail, JobState } from "../views.ts";
import { jobAddress } from "./address.ts";
import {
  badge,
  byId,
  type Child,
  code,
  element,
  type Fact,
  fillFacts,
  fillFigures,
  fillText,
  link,
  progressBar,
  time,
} from "./dom.ts";
import { fill, keyed } from "./fill.ts";
import { count, duration, elapsed, roughly, route, size } from "./format.ts";
import { notesOf } from "./notes.ts";
import type { Rate } from "./rates.ts";
import { type Share, sharesOf, verdictOf } from "./slow-side.ts";

const MAX_TITLE_SOURCE = 60;
/** The request shows them. */
const REPEATED_IN_RECEIPT = ["job", "source", "target", "version"];

export function showSummary({ job, now, omitted }: JobState, rate: Rate | undefined): void {
  document.title = `Job ${job.id.slice(0, 8)} · ${job.source.slice(0, MAX_TITLE_SOURCE)} · trawl`;
  fillText("job-source", route(job));
  showCancelButton(job);
  showFacts(job, now);
  const notes = notesOf(job, now);
  if (omitted > 0) {
    notes.push({
      tone: "stopped",
      text: `${count(omitted)} attempts are past the bound of a job's record, and not shown.`,
    });
  }
  fill(
    byId("job-notes"),
    notes.map(({ tone, text }) => element("li", `note ${tone}`, text)),
  );
  showFigures(job, now, rate);
  showRequest(job);
  showReceipt(job);
  showProfile(job);
}

function showCancelButton({ canCancel, load }: JobDetail): void {
  const button = byId("cancel");
  if (!canCancel && document.activeElement === button) byId("job-source").focus({ preventScroll: true });
  button.hidden = !canCancel;
  fillText("cancel", load?.phase === "kept" ? "Discard kept units" : "Cancel job");
}

function showFacts(job: JobDetail, now: number): void {
  const { id, kind, user, status, units, createdAt, finishedAt } = job;
  const fact = (name: string, value: Child | undefined): Node[] =>
    value === undefined ? [] : [keyed(name, element("span", "", element("small", "", name), " ", value))];
  fill(byId("job-facts"), [
    badge(status),
    ...(units > 0 && kind !== "follower" ? [progressBar(job)] : []),
    ...fact(kind[0].toUpperCase() + kind.slice(1), code(id)),
    ...fact("User", user),
    ...fact("Submitted", time(createdAt, now)),
    ...fact("Finished", finishedAt === undefined ? undefined : time(finishedAt, now)),
  ]);
}

function showFigures(job: JobDetail, now: number, rate: Rate | undefined): void {
  const { status, units, progress, planning, createdAt, finishedAt, load, follower, lagSeconds } = job;
  byId("job-figures").hidden = job.failedInPlanning;
  // Only a job that ran to its end has an average that means something.
  const seconds = status === "succeeded" && finishedAt !== undefined ? (finishedAt - createdAt) / 1000 : 0;
  const speed = seconds > 0 ? { rows: progress.rows / seconds, bytes: progress.bytes / seconds } : rate;
  const rowSpeed = speed && `${roughly(Math.round(speed.rows))}/s`;
  const isDiscarded = load?.phase === "aborting" && load.afterFailure === undefined;
  const rows = [count(progress.rows), isDiscarded ? "not kept" : rowSpeed] as const;
  const took = [elapsed(job, now)] as const;
  if (follower !== undefined) {
    const unknown = ["–", status === "running" ? "first copy" : "stopped"] as const;
    const lag = lagSeconds === undefined ? unknown : ([duration(1_000 * lagSeconds)] as const);
    fillFigures("job-figures", { Lag: lag, Rows: rows, Time: took });
    return;
  }
  fillFigures("job-figures", {
    Units: [count(progress.units), `of ${count(units)}${planning ? " so far" : ""}`],
    Rows: rows,
    "Arrow data": [size(progress.bytes), speed && `${size(speed.bytes)}/s`],
    Retries: [count(progress.retries)],
    Time: took,
  });
}

function showRequest({ source, target, query, tables, selection, version, streams, follower }: JobDetail): void {
  const text = (value: string | undefined): Node | undefined => (value ? code(value) : undefined);
  // A query's selection is what was pushed into its scan.
  const ofScan = (name: string): string => (query === undefined ? name : `${name} of its scan`);
  fillFacts("request-facts", [
    query === undefined ? ["Source", text(source)] : ["Query", element("pre", "", query)],
    ["Tables", text(tables?.join("\n"))],
    ["Target", text(target)],
    [ofScan("Columns"), text(selection?.columns.join(", "))],
    [ofScan("Filter"), text(selection?.where)],
    [ofScan("Limit"), selection?.limit === undefined ? undefined : code(count(selection.limit))],
    ["Streams", streams > 1 ? count(streams) : undefined],
    ["Version", follower ? undefined : version],
    ["State", text(follower?.state)],
    ["Position", text(follower?.position)],
    ["Loading now", follower?.load && link(jobAddress(follower.load), code(follower.load))],
  ]);
}

function showReceipt({ load, follower }: JobDetail): void {
  const facts: Facts = load?.receipt ?? follower?.lastReport ?? {};
  fillText("receipt-title", follower ? "Last interval" : "Receipt");
  const shown = Object.entries(facts)
    .filter(([name]) => !REPEATED_IN_RECEIPT.includes(name))
    .map(([name, value]): Fact => [name, code(typeof value === "string" ? value : JSON.stringify(value))]);
  byId("receipt").hidden = !fillFacts("receipt-facts", shown);
}

function showProfile({ progress: { profile = {} }, counts, target }: JobDetail): void {
  const isLoad = target !== undefined;
  const shares = sharesOf(profile, isLoad);
  byId("profile").hidden = shares.length === 0;
  const [heading, advice] = verdictOf(profile, isLoad);
  const segment = ({ side, part }: Share): Node => {
    const made = element("span", side);
    made.style.width = `${100 * part}%`;
    return made;
  };
  const label = ({ side, part }: Share): Node =>
    element("li", side, `${side === "target" ? "writing" : side} ${Math.round(100 * part)}%`);
  fillText("slow-side", heading);
  fill(byId("shares"), [
    element("div", "stack", ...shares.map(segment)),
    element("ul", "legend", ...shares.map(label)),
    element("p", "", advice),
  ]);
  const figures = Object.entries({ ...counts, ...profile });
  fillFacts(
    "profile-facts",
    figures.map(([name, amount]) => [name, count(Math.round(amount))]),
  );
}
