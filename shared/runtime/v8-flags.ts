// V8's flags hold for the whole process, and once one has changed V8 accepts no cached bytecode, not even Node's own.
// So a process that starts threads hands these to its `ThreadPool`, whose threads set them once their first task's code
// has been loaded.

/**
 * By default Node 20 spends a third of a short scan optimizing code that runs once a batch. Hot loops still qualify
 * within milliseconds. Later releases have no such flag.
 */
export const OPTIMIZE_LATER = process.versions.node.startsWith("20.") ? ["--interrupt-budget=1000000"] : [];

/**
 * V8 counts each message's buffer against a limit that follows the small JavaScript heap, and would spend a third of a
 * relay's CPU on full collections. At 200 a long merge is slower, and at 400 it only holds more garbage. The library
 * leaves this one alone, since the heap is its host's.
 */
export const COLLECT_LESS = ["--heap-growing-percent=300"];

/**
 * The pages of a long plan outlive the young generation, and so do batches of thousands of columns. Under `COLLECT_LESS`
 * they would be most of the memory.
 */
export const COLLECT_MORE = ["--heap-growing-percent=50"];

const RENEW_MS = 250;

/** Until the result is called. It is renewed, since another thread may put `COLLECT_LESS` back meanwhile. */
export function collectMore(): () => void {
  setV8Flags(COLLECT_MORE);
  const renewal = setInterval(setV8Flags, RENEW_MS, COLLECT_MORE).unref();
  return () => {
    clearInterval(renewal);
    setV8Flags(COLLECT_LESS);
  };
}

export function setV8Flags(flags: readonly string[]): void {
  for (const flag of flags) process.getBuiltinModule("node:v8").setFlagsFromString(flag);
}
