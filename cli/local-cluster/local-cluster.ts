import { EventEmitter, once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { TrawlError } from "../../shared/runtime/errors.ts";
import { tell } from "../terminal.ts";
import { ServerProcess } from "./server-process.ts";

/** What a shell says of a program that it cannot find, or cannot run. */
const NOT_RUNNABLE: readonly unknown[] = [126, 127];
const WRONG_REQUEST = 2;
const START_MS = 60_000;
/** pino's numbers. */
const LEVELS = { debug: 20, info: 30, warn: 40, error: 50 };
const ANY_PORT = "127.0.0.1:0";
const PORT_USERS = { listen: "coordinator", http: "dashboard" };

type Port = keyof typeof PORT_USERS;
type LogLine = { readonly msg: string; readonly address: string; readonly http?: string };
/** Gets the last line of a server that has ended, and says whether it has started another in its place. */
type Recover = (lastWords: string) => boolean;

export interface LocalClusterSettings {
  readonly natsServer: string;
  readonly workers: number;
  readonly listen: string;
  readonly http: string;
  /** The addresses that the user did not choose. If one is in use, a free port takes its place. */
  readonly movable: readonly Port[];
  readonly coordinatorFlags: readonly string[];
  readonly workerFlags: readonly string[];
  readonly logLevel: keyof typeof LEVELS;
}

export interface Addresses {
  readonly address: string;
  readonly http?: string;
  readonly nats: string;
  readonly pids: { readonly nats?: number; readonly coordinator?: number; readonly workers: (number | undefined)[] };
}

/** Runs NATS, a coordinator and workers as child processes until the signal, or until the cluster is of no use. */
export async function runLocalCluster(
  settings: LocalClusterSettings,
  signal: AbortSignal,
  onReady: (addresses: Addresses) => void,
): Promise<void> {
  const cluster = new LocalCluster(settings, signal);
  try {
    onReady(await cluster.start());
    await cluster.until(() => false);
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await cluster.stop();
  }
}

class LocalCluster {
  private readonly folder = mkdtempSync(join(tmpdir(), "trawl-cluster-"));
  private readonly changes = new EventEmitter();
  private readonly workers = new Set<ServerProcess>();
  private nats?: ServerProcess;
  private coordinator?: ServerProcess;
  private coordinatorAddresses?: Pick<Addresses, "address" | "http">;
  private joinedWorkers = 0;
  private phase: "starting" | "serving" | "stopping" = "starting";
  private failure?: TrawlError;

  constructor(
    private readonly settings: LocalClusterSettings,
    private readonly signal: AbortSignal,
  ) {}

  async start(): Promise<Addresses> {
    const { workers, workerFlags, listen, http } = this.settings;
    const late = new TrawlError(
      "CLUSTER_UNAVAILABLE",
      "The servers did not start within a minute. Try --log-level debug.",
    );
    const deadline = setTimeout(() => this.fail(late), START_MS).unref();
    const nats = await this.startNats();
    this.startCoordinator(nats, { listen, http });
    for (let n = 1; n <= workers; n++) {
      this.workers.add(this.startTrawl(`Worker ${n}`, ["worker", "--nats", nats, ...workerFlags]));
    }
    const ready = await this.until(() => this.joinedWorkers >= workers && this.coordinatorAddresses);
    clearTimeout(deadline);
    this.phase = "serving";
    const pids = {
      nats: this.nats?.pid,
      coordinator: this.coordinator?.pid,
      workers: [...this.workers].map(({ pid }) => pid),
    };
    return { address: ready.address, http: ready.http, nats, pids };
  }

  /** Throws once the cluster has failed, or on the signal. */
  async until<Value>(check: () => Value | false | undefined): Promise<Value> {
    for (; ; await once(this.changes, "change", { signal: this.signal })) {
      if (this.failure !== undefined) throw this.failure;
      const value = check();
      if (value) return value;
    }
  }

  /** NATS goes last, since the others say their goodbyes through it. */
  async stop(): Promise<void> {
    this.phase = "stopping";
    await Promise.all([this.coordinator, ...this.workers].map((server) => server?.stop()));
    await this.nats?.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }

  private startNats(): Promise<string> {
    const { natsServer, logLevel } = this.settings;
    // Debian and Go install it where an ordinary user's PATH does not look.
    const env = { ...process.env, PATH: `${process.env.PATH}:/usr/sbin:${join(homedir(), "go", "bin")}` };
    const anyPort = ["--addr", "127.0.0.1", "--port", "-1"];
    let address: string | undefined;
    const command = [natsServer, "--jetstream", "--store_dir", this.folder, ...anyPort];
    this.nats = this.launch("NATS", command, env, (line) => {
      address ??= /Listening for client connections on (\S+)/.exec(line)?.[1];
      if (logLevel === "debug") process.stderr.write(`${line}\n`);
    });
    return this.until(() => address && `nats://${address}`);
  }

  /** Only binding a port shows that it is free, since another cluster may be starting at the same moment. */
  private startCoordinator(nats: string, addresses: Record<Port, string>): void {
    const { coordinatorFlags, movable } = this.settings;
    const args = ["coordinator", "--nats", nats, `--listen=${addresses.listen}`, `--http=${addresses.http}`];
    const onLog = (line: LogLine): void => {
      if (line.msg === "ready") this.coordinatorAddresses = line;
      if (line.msg === "worker joined") this.joinedWorkers++;
      // The usual log level hides this line, and whoever revokes a token must know that it took.
      if (line.msg === "users read again") tell("The coordinator has read the users again.");
    };
    const recover = (lastWords: string): boolean => {
      const taken = movable.find((port) => lastWords.startsWith(`Cannot listen on ${this.settings[port]}:`));
      if (taken === undefined) return false;
      tell(`${addresses[taken]} is in use, so the ${PORT_USERS[taken]} takes a free port.`);
      this.startCoordinator(nats, { ...addresses, [taken]: ANY_PORT });
      return true;
    };
    this.joinedWorkers = 0;
    this.coordinator = this.startTrawl("The coordinator", [...args, ...coordinatorFlags], onLog, recover);
  }

  private startTrawl(name: string, args: string[], onLog?: (line: LogLine) => void, recover?: Recover): ServerProcess {
    const { logLevel } = this.settings;
    // Addresses in the environment are the coordinator's, and reach it as flags.
    const { TRAWL_LISTEN: _listen, TRAWL_HTTP: _http, TRAWL_ADVERTISE: _advertise, ...env } = process.env;
    const level = logLevel === "debug" ? "debug" : "info";
    const command = [process.execPath, process.argv[1], ...args, "--log-level", level];
    const onLine = (text: string): void => {
      if (!/^\{"level":.*\}$/.test(text)) return;
      const line = JSON.parse(text);
      onLog?.(line);
      // One server being ready is not the cluster being so.
      if (line.level >= LEVELS[logLevel] && line.msg !== "ready") process.stderr.write(`${text}\n`);
    };
    return this.launch(name, command, env, onLine, recover);
  }

  private launch(
    name: string,
    command: string[],
    env: NodeJS.ProcessEnv,
    onLine: (line: string) => void,
    recover?: Recover,
  ): ServerProcess {
    let lastWords = "";
    const server = new ServerProcess(name, command, env, (line) => {
      lastWords = line.startsWith("{") ? "" : line.replace(/^trawl: /, "");
      onLine(line);
      this.changes.emit("change");
    });
    server.ended.then(
      (status) => {
        if (this.phase !== "stopping" && !recover?.(lastWords)) this.onEnded(server, status, lastWords);
      },
      (error) => this.fail(TrawlError.from(error)),
    );
    return server;
  }

  private onEnded(server: ServerProcess, status: number | string, lastWords: string): void {
    const ended =
      typeof status === "string"
        ? `${server.name} was ended by ${status}.`
        : `${server.name} stopped. ${lastWords}`.trim();
    if (server === this.nats && NOT_RUNNABLE.includes(status)) this.fail(noNats(this.settings.natsServer));
    else if (this.phase === "serving" && this.workers.delete(server) && this.workers.size > 0) {
      tell(`${ended} The cluster goes on without it.`);
    } else this.fail(new TrawlError(status === WRONG_REQUEST ? "INVALID_REQUEST" : "CLUSTER_UNAVAILABLE", ended));
  }

  private fail(error: TrawlError): void {
    this.failure ??= error;
    this.changes.emit("change");
  }
}

function noNats(program: string): TrawlError {
  const remedy =
    'Install it with "sudo apt install nats-server" on Debian or Ubuntu, "brew install nats-server" on macOS, or ' +
    '"go install github.com/nats-io/nats-server/v2@latest". Or unpack a release from ' +
    "https://github.com/nats-io/nats-server/releases and give the program's path with --nats-server.";
  return new TrawlError("CLUSTER_UNAVAILABLE", `Cannot run ${program}: a cluster needs NATS 2.9 or later. ${remedy}`);
}
