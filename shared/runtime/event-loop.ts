import { setImmediate as turnOfEventLoop } from "node:timers/promises";

const MOST_MS_WITHOUT_A_TURN = 50;
let lastTurnAt = 0;

/** For work that never waits, such as reading local files. Messages, timers and Ctrl-C arrive only in the event loop. */
export function yieldNowAndThen(): Promise<void> | undefined {
  const now = performance.now();
  if (now - lastTurnAt < MOST_MS_WITHOUT_A_TURN) return undefined;
  lastTurnAt = now;
  return turnOfEventLoop();
}
