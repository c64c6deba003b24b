import type { Command } from "commander";
import { addClusterFlags, type ClusterFlags, clusterOf, USUAL_ADDRESS } from "../cluster-flags.ts";
import { interruptible } from "../interrupt.ts";
import { type ListingFlags, listingFormatFlag, printListing } from "../output/listing.ts";
import { alignColumns, tell, warn } from "../terminal.ts";

const COLUMNS = { name: "text", address: "text", version: "text", slots: "number", busy: "number" } as const;

export function addWorkersCommand(program: Command): void {
  const command = program.command("workers").description("list a cluster's workers, with their versions and slots");
  addClusterFlags(command.addOption(listingFormatFlag()), USUAL_ADDRESS).action((flags: ClusterFlags & ListingFlags) =>
    interruptible((signal) => printWorkers(flags, signal)),
  );
}

async function printWorkers(flags: ClusterFlags & ListingFlags, signal: AbortSignal): Promise<void> {
  const { workers, coordinatorVersion } = await (await clusterOf(flags)).workers(signal);
  const rows = workers.map(({ name, address, version, slots, busy }) => ({ name, address, version, slots, busy }));
  const head = Object.keys(COLUMNS).map((name) => name.toUpperCase());
  const table = (): string[] => alignColumns([head, ...rows.map((row) => Object.values(row).map(String))]);
  await printListing({ table, records: workers, columns: COLUMNS, rows }, flags);
  if (flags.format === "table") tell(`The coordinator runs trawl ${coordinatorVersion}.`);
  const old = workers.filter(({ tooOld }) => tooOld).length;
  if (old > 0) warn(`${old} of ${workers.length} workers get no new job of this coordinator until they are upgraded.`);
}
