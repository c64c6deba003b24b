import type { Command } from "commander";
import { addFollowFlags } from "../follow/flags.ts";
import { interruptible } from "../interrupt.ts";
import type { OutputFlags } from "../output/index.ts";
import { addTableFlag, type QueryFlags, queryRequestOf } from "../query-flags.ts";
import { addReportFlags, type ReportFlags } from "../report/job-report.ts";
import { addRunFlags, addSourceFlags } from "../request-flags.ts";
import { addOutputFlags, PRINTS_CHANGES, writeRows } from "./scan.ts";

export function addSqlCommand(program: Command): void {
  const command = program
    .command("sql")
    .description("run one SELECT where the data is, and write its rows")
    .argument("<query>");
  const parseOptions = command.parseOptions.bind(command);
  // A query that comes from a file often starts with a comment, which would be taken for a flag.
  command.parseOptions = (args) => parseOptions(args.map((arg) => (/^--.*\r?\n/.test(arg) ? ` ${arg}` : arg)));
  addFollowFlags(addRunFlags(addSourceFlags(addTableFlag(command))), PRINTS_CHANGES);
  addReportFlags(addOutputFlags(command)).action((query: string, flags: QueryFlags & ReportFlags & OutputFlags) =>
    interruptible(async (signal) => writeRows(queryRequestOf(query, flags), flags, signal)),
  );
}
