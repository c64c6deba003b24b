import { setImmediate as turnOfEventLoop } from "node:timers/promises";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { type ErrorData, TrawlError } from "./errors.ts";
import { allocateBytes, freeAfterUse, HUGE_BYTES } from "./huge-buffers.ts";
import { COLLECT_LESS, collectMore, setV8Flags } from "./v8-flags.ts";

export type ToThread<Task> =
  | { type: "run"; task: Task }
  | { type: "taken"; memory?: ArrayBuffer }
  | { type: "cancel" }
  | { type: "lane"; port: MessagePort };

export type FromThread<Item> = { type: "item"; item: Item; memory?: ArrayBuffer } | { type: "end"; error?: ErrorData };

/** How far a thread may run ahead of its consumer: enough to never wait for a fast one. After a huge item it waits. */
const ITEMS_AHEAD = 4;
/** Fresh memory costs a page fault every 4 KB, so it is reused; but one huge value must not stay allocated. */
const MAX_REUSED_BYTES = 8 * 1024 * 1024;

export interface TaskContext {
  readonly signal: AbortSignal;
  /** Used memory for the next item, at most once for each. It moves to the consumer with that item, uncopied. */
  allocate(bytes: number): Uint8Array;
  /** Says that the rest of the task makes garbage that outlives the young generation. */
  expectOldGarbage(): void;
  /** Says that the task's code is loaded, so that V8's flags may change. Its first item says so too. */
  codeIsLoaded?(): void;
}

export interface ThreadData {
  readonly v8Flags: readonly string[];
  readonly itemsAhead?: number;
}

let hasSetFlags = false;

function codeIsLoaded(): void {
  if (!hasSetFlags) setV8Flags((workerData as ThreadData).v8Flags);
  hasSetFlags = true;
}

type Run<Task, Item> = (task: Task, context: TaskContext) => AsyncIterable<Item>;

/** The thread's side of a `Thread`. */
export function serveTasks<Task, Item>(run: Run<Task, Item>): void {
  serveLane(parentPort as MessagePort, run);
}

/** Runs one task at a time, at the pace of its consumer. */
function serveLane<Task, Item>(port: MessagePort, run: Run<Task, Item>): void {
  const { itemsAhead = ITEMS_AHEAD } = workerData as ThreadData;
  const spare: ArrayBuffer[] = [];
  let controller = new AbortController();
  let ahead = 0;
  let wake = (): void => {};
  let memory: ArrayBuffer | undefined;

  const send = (message: FromThread<Item>, moved?: ArrayBuffer): void => port.postMessage(message, moved && [moved]);

  const allocate = (bytes: number): Uint8Array => {
    memory = spare.pop();
    if (memory === undefined || memory.byteLength < bytes) {
      memory = allocateBytes(bytes > MAX_REUSED_BYTES ? bytes : Math.ceil(bytes * 1.25)).buffer;
    }
    return new Uint8Array(memory, 0, bytes);
  };

  let collectAsUsual: (() => void) | undefined;
  const expectOldGarbage = (): void => {
    const { v8Flags } = workerData as ThreadData;
    if (v8Flags.includes(COLLECT_LESS[0])) collectAsUsual ??= collectMore();
  };
  const end = (error?: ErrorData): void => {
    collectAsUsual?.();
    collectAsUsual = undefined;
    send({ type: "end", error });
  };

  const serve = async (task: Task, signal: AbortSignal): Promise<void> => {
    for await (const item of run(task, { signal, allocate, expectOldGarbage, codeIsLoaded })) {
      const mostAhead = memory !== undefined && memory.byteLength >= HUGE_BYTES ? 1 : itemsAhead;
      send({ type: "item", item, memory }, memory);
      memory = undefined;
      ahead++;
      codeIsLoaded();
      await turnOfEventLoop(); // Reads of local files never yield to it, and messages arrive only there.
      while (ahead >= mostAhead && !signal.aborted) {
        await new Promise<void>((resolve) => {
          wake = resolve;
        });
      }
      signal.throwIfAborted();
    }
  };

  port.on("message", (message: ToThread<Task>) => {
    if (message.type === "lane") serveLane(message.port, run);
    else if (message.type === "run") {
      controller = new AbortController();
      ahead = 0;
      serve(message.task, controller.signal).then(
        () => end(),
        (thrown) => end(TrawlError.from(thrown).toData()),
      );
    } else if (message.type === "taken") {
      ahead--;
      const { memory } = message;
      if (memory && memory.byteLength >= HUGE_BYTES) freeAfterUse(memory);
      if (memory && memory.byteLength <= MAX_REUSED_BYTES && spare.length <= itemsAhead) spare.push(memory);
    } else controller.abort();
    wake();
  });
}
