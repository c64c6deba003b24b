import { sleep, systemClock } from "../../../shared/runtime/clock.ts";
import { shownAddress, shownJob } from "./address.ts";
import { forgetToken, hasToken, keepToken, Refusal } from "./api.ts";
import { byId, showScreen } from "./dom.ts";
import { dataArrived, expectData, forgetData, showProblem } from "./freshness.ts";
import { watchJob } from "./job.ts";
import { forgetList, isListed, onSearchTyped, showSearch } from "./job-list.ts";
import { watchOverview } from "./overview.ts";
import { rememberPlace, returnToPlace } from "./places.ts";

const RETRY_MS = 1_500;
/** A connection that is silent for this long may never speak again, so a new one is tried. */
const GIVE_UP_MS = 10_000;

let watching = new AbortController();
let address = shownAddress();
/** Until the first data for a new address has been shown. */
let isArriving = true;

/** Keeps the screen that the address names up to date, until it is called again. */
async function watch(): Promise<void> {
  watching.abort();
  watching = new AbortController();
  const { signal } = watching;
  // A browser has only a few connections for a server, so a tab that nobody sees gives its own up.
  expectData(!document.hidden);
  for (; !signal.aborted && !document.hidden; await sleep(systemClock, RETRY_MS, signal)) {
    try {
      await follow(signal);
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof Refusal && error.status === 401) return askForToken();
      if (error instanceof Refusal && error.status === 404) showNothing();
      showProblem(error instanceof Refusal ? error.message : "The coordinator is not answering.");
    }
  }
}

async function follow(outer: AbortSignal): Promise<void> {
  const id = shownJob();
  const silence = new AbortController();
  const signal = AbortSignal.any([outer, silence.signal]);
  let timer: ReturnType<typeof setTimeout> | undefined;
  const onLife = (): void => {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), GIVE_UP_MS);
  };
  const onUpdate = (): void => {
    onLife();
    dataArrived();
    showScreen(id === undefined ? "overview" : "job");
    byId("sign-out").hidden = !hasToken();
    if (isArriving) arrive(id);
  };
  onLife();
  const following = id === undefined ? watchOverview(signal, onUpdate) : watchJob(id, signal, { onLife, onUpdate });
  await following.finally(() => clearTimeout(timer));
}

function arrive(job: string | undefined): void {
  isArriving = false;
  if (job === undefined) {
    const isListOutOfSight = !returnToPlace(address) && byId("job-list").getBoundingClientRect().top < 0;
    if (isListOutOfSight) byId("job-list").scrollIntoView();
  } else {
    scrollTo(0, 0);
    byId("job-source").focus({ preventScroll: true });
    returnToPlace(address);
  }
}

function showNothing(): void {
  showScreen(undefined);
  forgetData();
}

function askForToken(): void {
  showNothing();
  expectData(false);
  showProblem(hasToken() ? "The token is wrong." : "");
  forgetToken();
  forgetList();
  document.title = "Sign in · trawl";
  showScreen("sign-in");
  byId("token").focus();
}

function takeAddress(): void {
  address = shownAddress();
  const id = shownJob();
  document.body.classList.toggle("on-job", id !== undefined);
  if (id === undefined) byId<HTMLAnchorElement>("back").href = address;
  else document.title = `Job ${id} · trawl`;
  void watch();
}

byId("token-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const input = byId<HTMLInputElement>("token");
  keepToken(input.value.trim());
  input.value = "";
  void watch();
});
byId("sign-out").addEventListener("click", () => {
  forgetToken();
  // Hidden screens still hold this user's jobs.
  location.reload();
});
onSearchTyped((typed) => {
  history.replaceState(null, "", typed);
  takeAddress();
});
addEventListener("hashchange", () => {
  if (!isArriving) rememberPlace(address);
  isArriving = true;
  // Otherwise the last job, and its cancel button, would stand under the new address.
  if (shownJob() !== undefined || byId("overview").hidden) showNothing();
  address = shownAddress();
  if (shownJob() === undefined) {
    showSearch();
    // The list is shown as it was left before it is brought up to date, so that its rows are where the user saw them.
    if (isListed()) {
      showScreen("overview");
      arrive(undefined);
    }
  }
  takeAddress();
});
document.addEventListener("visibilitychange", watch);
showSearch();
takeAddress();
