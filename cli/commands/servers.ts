import { availableParallelism } from "node:os";
import type { Command } from "commander";
import type { RunningCoordinator } from "../../coordinator/server.ts";
import type { Access } from "../../coordinator/users.ts";
import { messageOf } from "../../shared/runtime/errors.ts";
import type { Log } from "../../shared/runtime/log.ts";
import type { RunningServer, ServerSettings } from "../../shared/server/settings.ts";
import { USUAL_ADDRESS } from "../cluster-flags.ts";
import { readFlagFile, repeated, wholeNumber } from "../flag-values.ts";
import { addServerFlags, durationFlag, flag, type ServerFlags, settingsOf } from "../server-flags.ts";

interface CoordinatorFlags extends ServerFlags {
  allow?: string[];
  catalogs?: string;
  users?: string;
  maxJobs: number;
  maxUnreadJobs: number;
  maxUnits: number;
  ticketTtl: number;
  maxTicketTtl: number;
  abandonAfter: number;
  keepEnded: number;
  keepUnits: number;
}

interface WorkerFlags extends ServerFlags {
  advertise?: string;
  slots: number;
}

export function addServerCommands(program: Command): void {
  addServerFlags(program.command("coordinator").description("plan jobs and hand their units to workers"), USUAL_ADDRESS)
    .addOption(
      flag("--allow <prefix>", "what requests may reach; repeatable, or separated by spaces").argParser(repeated),
    )
    .addOption(flag("--catalogs <file>", "a JSON file of named sources with their options and secrets"))
    .addOption(flag("--users <file>", "a JSON file of users with their tokens and rights, read again on SIGHUP"))
    .addOption(flag("--max-jobs <n>", "the most jobs that are planned or run").argParser(wholeNumber(1)).default(1_000))
    .addOption(
      flag("--max-unread-jobs <n>", "the most jobs that wait for a reader").argParser(wholeNumber(1)).default(2_000),
    )
    .addOption(flag("--max-units <n>", "the most units of one job").argParser(wholeNumber(1)).default(20_000_000))
    .addOption(durationFlag("--ticket-ttl <time>", "how long a Flight ticket can be read", "1h"))
    .addOption(durationFlag("--max-ticket-ttl <time>", "how long after its submit renewals can keep a ticket", "1d"))
    .addOption(durationFlag("--abandon-after <time>", "how long a scan waits for a reader that has vanished", "10m"))
    .addOption(durationFlag("--keep-ended <time>", "how long the record of an ended job is kept", "1h"))
    .addOption(durationFlag("--keep-units <time>", "how long a load that gave up keeps its finished units", "12h"))
    .action((flags: CoordinatorFlags, command: Command) => {
      const isVariable = command.getOptionValueSource("allow") === "env";
      return runCoordinator(isVariable ? { ...flags, allow: flags.allow?.[0].match(/\S+/g) ?? undefined } : flags);
    });

  addServerFlags(program.command("worker").description("run units for a cluster's coordinators"), "127.0.0.1:0")
    .addOption(flag("--advertise <host:port>", "where readers reach this worker (default: where it listens)"))
    .addOption(
      flag("--slots <n>", "units to run at once")
        .argParser(wholeNumber(1, 1024))
        .default(availableParallelism(), "all cores"),
    )
    .action(runWorker);
}

async function runCoordinator(flags: CoordinatorFlags): Promise<void> {
  const { startCoordinator } = await import("../../coordinator/server.ts");
  const { parseCatalogs } = await import("../../coordinator/planning/catalogs.ts");
  const { parseUsers } = await import("../../coordinator/users.ts");
  const textOf = (flag: string, path: string): string => new TextDecoder().decode(readFlagFile(flag, path));
  const readAccess = ({ security }: ServerSettings): Access => {
    const catalogs = flags.catalogs ? parseCatalogs(textOf("--catalogs", flags.catalogs)) : undefined;
    const reach = { allow: flags.allow, catalogs };
    return {
      reach,
      users: flags.users ? parseUsers(textOf("--users", flags.users), reach, security.token) : new Map(),
    };
  };
  const limits = {
    jobs: flags.maxJobs,
    unreadJobs: flags.maxUnreadJobs,
    units: flags.maxUnits,
    ticketMs: flags.ticketTtl,
    maxTicketMs: flags.maxTicketTtl,
    abandonMs: flags.abandonAfter,
    keepEndedMs: flags.keepEnded,
    keepUnitsMs: flags.keepUnits,
  };
  await serve("coordinator", flags, (settings) => {
    const starting = startCoordinator({ ...settings, access: readAccess(settings), limits });
    if (flags.users) process.on("SIGHUP", () => reload(starting, () => readAccess(settings), settings.log));
    return starting;
  });
}

/** A file that is wrong changes nothing, since a coordinator that stopped or had no users would fail everyone. */
async function reload(starting: Promise<RunningCoordinator>, read: () => Access, log: Log): Promise<void> {
  try {
    const coordinator = await starting;
    const access = read();
    coordinator.setAccess(access);
    log.info({ users: access.users.size }, "users read again");
  } catch (error) {
    log.error({ error: messageOf(error) }, "the users stay as they were");
  }
}

async function runWorker(flags: WorkerFlags): Promise<void> {
  const { startWorker } = await import("../../worker/server.ts");
  const { parseHostPort } = await import("../../shared/server/address.ts");
  const advertise = flags.advertise ? parseHostPort(flags.advertise, "--advertise") : undefined;
  await serve("worker", flags, (settings) => startWorker({ ...settings, advertise, slots: flags.slots }));
}

/** Runs until SIGTERM or SIGINT, and then stops gently. The same signal again ends the process at once. */
async function serve(
  name: string,
  flags: ServerFlags,
  start: (settings: ServerSettings) => Promise<RunningServer>,
): Promise<void> {
  const settings = await settingsOf(name, flags);
  const starting = start(settings);
  const signalled = new Promise((resolve) => process.once("SIGTERM", resolve).once("SIGINT", resolve));
  const server = await starting;
  await signalled;
  settings.log.info("stopping");
  await server.stop();
  process.exit(0);
}
