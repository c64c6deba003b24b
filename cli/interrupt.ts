import { constants } from "node:os";

/** A write to a stalled pipe never ends, so the clean-up gets only this long. */
const CLEAN_UP_MS = 1_500;
const LINGER_MS = 1_000;

/** Runs a command that Ctrl-C and its kin cancel: it cleans up, and the process exits as a shell expects. */
export async function interruptible(
  command: (signal: AbortSignal) => Promise<void>,
  cleanUpMs = CLEAN_UP_MS,
  signals: readonly NodeJS.Signals[] = ["SIGINT", "SIGTERM", "SIGHUP"],
): Promise<void> {
  const controller = new AbortController();
  let exit: (() => never) | undefined;
  for (const name of signals) {
    process.once(name, () => {
      exit = () => process.exit(128 + constants.signals[name]);
      setTimeout(exit, cleanUpMs);
      controller.abort();
    });
  }
  await command(controller.signal).finally(() => exit?.());
  // grpc-js holds on to a connection that its server has abandoned with calls open, for minutes.
  setTimeout(() => process.exit(), LINGER_MS).unref();
}
