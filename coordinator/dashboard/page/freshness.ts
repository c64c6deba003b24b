// Says in the header, which never scrolls away, when what the page shows is no longer current.
import { fillText } from "./dom.ts";
import { clockTime } from "./format.ts";

/** Data comes at least once a second. */
const STALE_MS = 4_000;
const CHECK_MS = 500;

/** When the data on the screen arrived. Undefined on a screen that has none. */
let shownAt: number | undefined;
/** Since when the page has waited for an answer. Undefined while it asks for none. */
let waitingSince: number | undefined;
let problem = "";

export function expectData(isExpected: boolean): void {
  waitingSince = isExpected ? performance.now() : undefined;
  problem = "";
  show();
}

export function dataArrived(): void {
  shownAt = Date.now();
  expectData(true);
}

export function forgetData(): void {
  shownAt = undefined;
}

export function showProblem(text: string): void {
  problem = text;
  show();
}

function show(): void {
  const isSilent = waitingSince !== undefined && performance.now() - waitingSince > STALE_MS;
  const text = problem || (isSilent ? "The coordinator is not answering." : "");
  const staleSince = text === "" ? undefined : shownAt;
  document.body.classList.toggle("stale", staleSince !== undefined);
  fillText("problem", text);
  fillText("age", staleSince === undefined ? "" : `This page is stale: it shows ${clockTime(staleSince, Date.now())}.`);
}

setInterval(show, CHECK_MS);
