import type { Command } from "commander";
import { withAbsoluteTarget } from "../../client/sources.ts";
import { compactionOf } from "../../connectors/compaction.ts";
import { connectorOf } from "../../connectors/registry.ts";
import { invalidRequest, TrawlError } from "../../shared/runtime/errors.ts";
import { addClusterFlags } from "../cluster-flags.ts";
import { repeated } from "../flag-values.ts";
import { interruptible } from "../interrupt.ts";
import { addReportFlags, type ReportFlags, withReport } from "../report/job-report.ts";
import { addRunFlags, engineOf, optionsOf, type RequestFlags } from "../request-flags.ts";
import { printLines, warn } from "../terminal.ts";

/** A cancelled compaction removes what it has written. */
const CLEAN_UP_MS = 30_000;
const MAX_ROUNDS = 3;

interface CompactFlags extends RequestFlags, ReportFlags {
  targetOption?: string[];
  minor?: boolean;
}

export function addCompactCommand(program: Command): void {
  const command = program
    .command("compact")
    .description("merge a Paimon table's files, expire its old snapshots, and print a receipt")
    .argument("<table>")
    .option("--minor", "only where the table's triggers say that a compaction is due")
    .option("-t, --target-option <key=value>", "an option of the table, as for load; repeatable", repeated)
    .option("-o, --option <key=value>", "the same as -t", repeated);
  addReportFlags(addRunFlags(addClusterFlags(command))).action((table: string, flags: CompactFlags) =>
    interruptible((signal) => compact(table, flags, signal), CLEAN_UP_MS),
  );
}

async function compact(table: string, flags: CompactFlags, signal: AbortSignal): Promise<void> {
  if (!table.startsWith("catalog:") && !connectorOf(table).compacts) {
    throw invalidRequest("Only a Paimon table can be compacted. Write it as paimon:PATH.");
  }
  const given = { ...optionsOf("-o", flags.option), ...optionsOf("-t", flags.targetOption) };
  const strategy = flags.minor ? "minor" : "full";
  const { target, targetOptions } = withAbsoluteTarget(compactionOf(table, given, strategy));
  const { scan } = compactionOf(target, targetOptions, strategy);
  const request = { scan: { ...scan, patienceMs: flags.patience }, target, targetOptions };
  const engine = await engineOf(flags);
  for (let round = 1; round <= MAX_ROUNDS; round++) {
    const receipt = await withReport(flags, (listeners) =>
      engine.load(request, { signal, onWarning: warn, ...listeners }),
    );
    await printLines([JSON.stringify(receipt)]);
    if (receipt.expiryFailure !== undefined) {
      throw new TrawlError("OUTPUT_FAILED", `The old snapshots could not be expired: ${receipt.expiryFailure}`);
    }
    if (!receipt.conflicts) return;
  }
  throw new TrawlError(
    "OUTPUT_FAILED",
    `Another writer compacted or replaced the same files first, ${MAX_ROUNDS} times in a row. No row was lost.`,
  );
}
