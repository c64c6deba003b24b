import { availableParallelism } from "node:os";
import { isatty } from "node:tty";
import type { Command } from "commander";
import { USUAL_ADDRESS } from "../cluster-flags.ts";
import { repeated, wholeNumber } from "../flag-values.ts";
import { interruptible } from "../interrupt.ts";
import type { Addresses, LocalClusterSettings } from "../local-cluster/local-cluster.ts";
import { flag, logLevelFlag, memoryFlag } from "../server-flags.ts";
import { alignColumns } from "../terminal.ts";

/** Longer than the servers get to stop. */
const CLEAN_UP_MS = 20_000;

interface LocalClusterFlags extends Omit<LocalClusterSettings, "coordinatorFlags" | "workerFlags"> {
  memory?: number;
  slots?: number;
  allow?: string[];
  catalogs?: string;
  users?: string;
}

export function addClusterCommand(program: Command): void {
  program
    .command("cluster")
    .description("run NATS, a coordinator and workers on this machine")
    .addOption(flag("--workers <n>", "worker processes").argParser(wholeNumber(1, 64)).default(2))
    .addOption(
      flag("--slots <n>", "units that a worker runs at once (default: its share of the cores)").argParser(
        wholeNumber(1, 1024),
      ),
    )
    .addOption(
      flag("--listen <host:port>", "the coordinator's gRPC address; a free port if the default is in use").default(
        USUAL_ADDRESS,
      ),
    )
    .addOption(
      flag("--http <host:port>", "the dashboard's address; a free port if the default is in use").default(
        "127.0.0.1:8080",
      ),
    )
    .option("--allow <prefix>", "what requests may reach; repeatable", repeated)
    .option("--catalogs <file>", "a JSON file of named sources with their options and secrets")
    .addOption(flag("--users <file>", "a JSON file of users with their tokens and rights, read again on SIGHUP"))
    .addOption(flag("--nats-server <path>", "the NATS program").default("nats-server"))
    .addOption(memoryFlag())
    .addOption(logLevelFlag("warn"))
    .action((flags: LocalClusterFlags, command: Command) => {
      const movable = (["listen", "http"] as const).filter((name) => command.getOptionValueSource(name) === "default");
      const stopSignals = flags.users ? (["SIGINT", "SIGTERM"] as const) : undefined;
      return interruptible((signal) => runCluster({ ...flags, movable }, signal), CLEAN_UP_MS, stopSignals);
    });
}

async function runCluster(flags: LocalClusterFlags, signal: AbortSignal): Promise<void> {
  const { runLocalCluster } = await import("../local-cluster/local-cluster.ts");
  const { serverLog } = await import("../../shared/runtime/log.ts");
  const { allow = [], catalogs, users, slots = Math.ceil(availableParallelism() / flags.workers) } = flags;
  const memory = flags.memory === undefined ? [] : [`--memory=${Math.round(flags.memory / 2 ** 20)}MB`];
  const coordinatorFlags = [...memory, ...allow.map((prefix) => `--allow=${prefix}`)];
  if (catalogs !== undefined) coordinatorFlags.push(`--catalogs=${catalogs}`);
  let coordinator: number | undefined;
  if (users) {
    coordinatorFlags.push(`--users=${users}`);
    onReloadSignal(() => coordinator !== undefined && process.kill(coordinator, "SIGHUP"));
  }
  await runLocalCluster(
    { ...flags, coordinatorFlags, workerFlags: [...memory, `--slots=${slots}`] },
    signal,
    (addresses) => {
      coordinator = addresses.pids.coordinator;
      if (process.stderr.isTTY) process.stderr.write(welcomeOf(addresses));
      else serverLog("cluster", "info").info(addresses, "ready");
    },
  );
  // As for the other servers, being told to stop is no failure.
  process.exit(0);
}

/** SIGHUP also comes when the terminal is closed, and that must still stop the cluster. */
function onReloadSignal(reload: () => void): void {
  const hadTerminal = isatty(process.stderr.fd);
  process.on("SIGHUP", () => (hadTerminal && !isatty(process.stderr.fd) ? process.emit("SIGTERM") : reload()));
}

function welcomeOf({ address, http, nats, pids }: Addresses): string {
  const lines = alignColumns([
    ["Coordinator", address],
    ["Dashboard", http === undefined ? "none" : `http://${http}/`],
    ["NATS", nats],
    ["Workers", `process ${pids.workers.join(", ")}`],
    ["Try", `trawl scan SOURCE --coordinator ${address}`],
  ]);
  return `The cluster is ready. Ctrl-C stops it.\n\n${lines.map((line) => `  ${line}\n`).join("")}\n`;
}
