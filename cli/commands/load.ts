import type { Command } from "commander";
import { withAbsoluteTarget } from "../../client/sources.ts";
import { invalidRequest } from "../../shared/runtime/errors.ts";
import { repeated } from "../flag-values.ts";
import { addFollowFlags, checkFollowFlags, type FollowFlags } from "../follow/flags.ts";
import { interruptible } from "../interrupt.ts";
import { addQueryFlags, type QueryFlags, sourcesOrQueryOf } from "../query-flags.ts";
import { addReportFlags, type ReportFlags, withReport } from "../report/job-report.ts";
import { addRequestFlags, engineOf, optionsOf } from "../request-flags.ts";
import { printLines, warn } from "../terminal.ts";

/** A cancelled load removes what it has written. */
const CLEAN_UP_MS = 30_000;

interface LoadFlags extends QueryFlags, ReportFlags, FollowFlags {
  targetOption?: string[];
  requestId?: string;
  detach?: boolean;
}

export function addLoadCommand(program: Command): void {
  const command = program.command("load").description("write a source's rows to a target, and print a receipt");
  addReportFlags(addQueryFlags(addRequestFlags(command.usage("[options] <source...> <target>").argument("<names...>"))))
    .option("-t, --target-option <key=value>", "an option of the target; repeatable", repeated)
    .option("--request-id <id>", "a repeat with the same id joins the same job, and writes nothing twice");
  addFollowFlags(command, "keep loading the source's changes")
    .option("--detach", "leave --follow to the cluster, and print its job's id")
    .action((names: string[], flags: LoadFlags) => interruptible((signal) => load(names, flags, signal), CLEAN_UP_MS));
}

async function load(names: string[], flags: LoadFlags, signal: AbortSignal): Promise<void> {
  if (names.length < 2 && flags.sql === undefined) throw invalidRequest("A load needs a source and then a target.");
  const request = withAbsoluteTarget({
    scan: sourcesOrQueryOf(names.slice(0, -1), flags),
    target: names[names.length - 1],
    targetOptions: optionsOf("-t", flags.targetOption),
  });
  const requestId = flags.requestId || undefined;
  checkFollowFlags(flags, request.scan);
  if (flags.follow) {
    if (requestId) throw invalidRequest("--follow makes its own request ids. Leave out --request-id.");
    return (await import("../follow/load.ts")).followIntoTarget(request, flags, signal);
  }
  if (flags.detach) throw invalidRequest("--detach needs --follow.");
  const engine = await engineOf(flags);
  const control = { signal, requestId, onWarning: warn };
  const receipt = await withReport(flags, (listeners) => engine.load(request, { ...control, ...listeners }));
  await printLines([JSON.stringify(receipt)]);
}
