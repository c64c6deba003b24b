// The list of jobs, with its search and its pages.
import type { JobStatus } from "../../../shared/jobs/job-record.ts";
import type { JobList, JobView, Overview } from "../views.ts";
import { jobAddress, searchAddress, shownSearch } from "./address.ts";
import { badge, byId, code, element, labelledCell, link, progressBar, time } from "./dom.ts";
import { fill, isInUse, keyed } from "./fill.ts";
import { count, duration, elapsed, route, size, sum } from "./format.ts";
import { troubleOf } from "./notes.ts";
import type { Rate, Rates } from "./rates.ts";

const STATES: readonly JobStatus[] = ["running", "pending", "failed", "succeeded", "cancelled", "expired"];

const form = byId<HTMLFormElement>("search");
const inputs = [...form.querySelectorAll("input")];
const body = byId<HTMLTableSectionElement>("jobs");
/** The address whose jobs are in the list. */
let listed: string | undefined;

export function onSearchTyped(go: (address: string) => void): void {
  form.addEventListener("input", () => {
    go(searchAddress({ ...Object.fromEntries(inputs.map(({ name, value }) => [name, value])), page: "" }));
  });
  form.addEventListener("submit", (event) => event.preventDefault());
}

/** Puts the address's search into the form. */
export function showSearch(): void {
  for (const input of inputs) input.value = shownSearch().get(input.name) ?? "";
}

/** Whether the list has the jobs of the present address, though perhaps from a while ago. */
export function isListed(): boolean {
  return listed === searchAddress();
}

export function forgetList(): void {
  listed = undefined;
  body.replaceChildren();
}

function rowInUse(): HTMLElement | undefined {
  return isListed() ? [...body.rows].find(isInUse) : undefined;
}

/** A browser keeps the topmost row in its place. The row that the user is at matters more, if it is in view. */
export function keepingRowInPlace(change: () => void): void {
  const row = scrollY > 0 ? rowInUse() : undefined;
  const before = row?.getBoundingClientRect().top ?? -1;
  change();
  if (row?.isConnected && before >= 0 && before < innerHeight) scrollBy(0, row.getBoundingClientRect().top - before);
}

/** The search, and the job in which the user has the focus or a selection. Newer jobs must not push that one out. */
export function listQuery(): URLSearchParams {
  const query = shownSearch();
  const held = rowInUse()?.dataset.key;
  if (held !== undefined) query.set("held", held);
  return query;
}

export function showJobs({ list, counts, isAdmin, now }: Overview, rates: Rates): void {
  byId("job-list").hidden = list === undefined;
  byId("user-field").hidden = !isAdmin;
  if (list === undefined) return;
  const all = sum(STATES, (state) => counts[state]);
  fill(byId("states"), [stateLink("", all), ...STATES.map((state) => stateLink(state, counts[state]))]);
  const jobs = [...list.jobs, ...(list.held ? [list.held] : [])];
  const rows = jobs.map((job) => jobRow(job, rates.of(job.id), now));
  // The user may have come to a row while this answer was on its way. The next answer holds it.
  const isMissed = ({ dataset: { key } }: HTMLElement): boolean => !jobs.some(({ id }) => id === key);
  const inUse = rowInUse();
  fill(body, inUse !== undefined && isMissed(inUse) ? [...rows, inUse] : rows);
  fill(byId("pages"), pager(list, all));
  listed = searchAddress();
}

function stateLink(state: string, jobs: number): Node {
  const made = link(searchAddress({ state, page: "" }), `${state || "all"} `, element("b", "", count(jobs)));
  made.className = `chip ${jobs > 0 ? state : ""}`;
  if (state === (shownSearch().get("state") ?? "")) made.ariaCurrent = "true";
  return made;
}

function pager({ jobs, total, skipped, nextPage, previousPage }: JobList, all: number): Node[] {
  const none = all === 0 ? "No jobs yet." : total === 0 ? "No job matches." : "No more jobs.";
  const range = jobs.length === 0 ? none : `${count(skipped + 1)}–${count(skipped + jobs.length)} of ${count(total)}`;
  // A link that leads nowhere stays, so that the focus can stay on it.
  const pageLink = (text: string, page: string | undefined): Node => {
    const made = Object.assign(link(searchAddress(page === undefined ? {} : { page }), text), { className: "chip" });
    if (page === undefined) made.ariaDisabled = "true";
    return made;
  };
  const isPaged = (nextPage ?? previousPage) !== undefined;
  const links = isPaged ? [pageLink("← Newer", previousPage), pageLink("Older →", nextPage)] : [];
  return [element("span", "faint", range), ...links];
}

function jobRow(job: JobView, rate: Rate | undefined, now: number): Node {
  const { id, kind, user, status, progress, createdAt } = job;
  const trouble = troubleOf(job, now);
  const cells = [
    element("td", "", link(jobAddress(id), code(id)), element("div", "faint", user ? `${kind} by ${user}` : kind)),
    element("td", "", badge(status)),
    element(
      "td",
      "wide",
      element("div", "clamped", route(job)),
      element("div", `cause clamped ${trouble?.tone ?? ""}`, trouble?.text ?? ""),
    ),
    element("td", "units", ...advanceOf(job)),
    labelledCell("Rows", "number", count(progress.rows), element("div", "faint", rate ? `${size(rate.bytes)}/s` : "")),
    labelledCell("Submitted", "number", time(createdAt, now)),
    labelledCell("Time", "number", elapsed(job, now)),
  ];
  return keyed(id, element("tr", "", ...cells));
}

function advanceOf(job: JobView): (Node | string)[] {
  const { kind, status, lagSeconds, units, progress, planning } = job;
  if (lagSeconds !== undefined) return [`lag ${duration(1_000 * lagSeconds)}`];
  if (kind === "follower") return status === "running" ? ["first copy"] : [];
  if (units === 0 && !planning) return [];
  return [progressBar(job), `${count(progress.units)} / ${count(units)}${planning ? "+" : ""}`];
}

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement || byId("overview").hidden) return;
  event.preventDefault();
  inputs[0].focus();
});
