import { loadSource } from "../connectors/registry.ts";
import { childFields, type Field } from "../shared/columns/types.ts";
import type { Frame } from "../shared/reader/frame.ts";
import { TrawlError } from "../shared/runtime/errors.ts";
import { redactError } from "../shared/runtime/redact.ts";
import type { TaskContext } from "../shared/runtime/thread-server.ts";
import { scanUnit } from "./scan-unit.ts";
import type { ThreadTask } from "./unit-threads.ts";

/** With this many columns, the objects that describe a batch outlive the young generation. */
const WIDE_COLUMNS = 500;

export async function* runTask(task: ThreadTask, context: TaskContext): AsyncGenerator<Frame> {
  if ("warmsForQueryOf" in task) {
    (await import("../query/job/thread-engine.ts")).threadEngine().warm();
    await Promise.all([import("./sql-batches.ts"), ...task.warmsForQueryOf.map(loadSource)]);
    return;
  }
  const { v, load, options } = task.spec;
  if (![1, 2, 3].includes(v))
    throw new TrawlError("UNSUPPORTED", `This worker is too old for job format ${v}. Upgrade it.`);
  try {
    await loadSource(task.spec.connector);
    context.codeIsLoaded?.();
    if (countColumns(task.spec.readFields) >= WIDE_COLUMNS) context.expectOldGarbage();
    if (load === undefined) yield* scanUnit(task, context);
    else yield* (await import("./load-unit.ts")).loadUnit(task, load, context.signal);
  } catch (error) {
    throw redactError(error, options);
  }
}

function countColumns(fields: readonly Field[]): number {
  return fields.reduce((count, { type }) => count + countColumns(childFields(type)), fields.length);
}
