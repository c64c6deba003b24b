import { type Command, Option } from "commander";
import { parseShard, type ScanRequest } from "../../shared/jobs/request.ts";
import { wholeNumber } from "../flag-values.ts";
import { addFollowFlags, checkFollowFlags, type FollowFlags } from "../follow/flags.ts";
import { interruptible } from "../interrupt.ts";
import { OUTPUT_FORMATS, type OutputFlags, writeResult } from "../output/index.ts";
import { addReportFlags, type ReportFlags, withReport } from "../report/job-report.ts";
import { addRequestFlags, engineOf, type RequestFlags, requestOf } from "../request-flags.ts";
import { warn } from "../terminal.ts";

type ScanFlags = RequestFlags & ReportFlags & OutputFlags & { seed?: number; shard?: string };

export const PRINTS_CHANGES = "go on to print the changes, each with its rowkind";

export function addOutputFlags(command: Command): Command {
  return command
    .addOption(new Option("--format <name>", "default: by the extension of --out, else table").choices(OUTPUT_FORMATS))
    .option("--out <file>", "write to this file, which appears only when it is complete")
    .option("--csv-verbatim", "in CSV, put no ' before text that a spreadsheet would run as a formula");
}

export function addScanCommand(program: Command): void {
  const command = program.command("scan").description("read a source and write its rows").argument("<source...>");
  addRequestFlags(command)
    .option("--shard <n/count>", "read only this one of several disjoint parts, such as 3/8")
    .option("--seed <n>", "shuffle the units; the same seed gives the same order", wholeNumber(0));
  addReportFlags(addOutputFlags(addFollowFlags(command, PRINTS_CHANGES))).action(
    (sources: string[], flags: ScanFlags) => interruptible((signal) => scan(sources, flags, signal)),
  );
}

function scan(sources: string[], flags: ScanFlags, signal: AbortSignal): Promise<void> {
  const { seed, shard } = flags;
  const request = { ...requestOf(sources, flags), seed, shard: shard === undefined ? undefined : parseShard(shard) };
  return writeRows(request, flags, signal);
}

export async function writeRows(
  request: ScanRequest,
  flags: RequestFlags & ReportFlags & OutputFlags & FollowFlags,
  signal: AbortSignal,
): Promise<void> {
  checkFollowFlags(flags, request);
  if (flags.follow) return (await import("../follow/print.ts")).printChanges(request, flags, signal);
  return withReport(flags, async (listeners) => {
    const result = await (await engineOf(flags)).scan(request, { ...listeners, signal, onWarning: warn });
    await writeResult(result, flags).finally(() => result.cancelIfUnread?.());
  });
}
