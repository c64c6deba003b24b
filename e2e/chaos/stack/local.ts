// Runs the compose files' services as processes: each port becomes a free one on loopback, each volume a new folder.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { MongoClient } from "mongodb";
import { type Program, program, ROOT } from "../../../scripts/tools.ts";
import { acceptsConnections, Daemon, freePort, scratchFolder } from "../../../testing/processes.ts";
import { TRAWL } from "../../support/trawl.ts";
import { Cable } from "./cable.ts";
import { readServices, type Service } from "./compose-file.ts";
import type { LogLine, Server, Stack, StackShape } from "./stack.ts";
import { collectLog, composeFiles, composeVariables, crashReport, isOfKind, newSecrets } from "./stack.ts";

const SAMPLE_SERVICES = ["minio", "mongodb", "sample-data"];
const SAMPLE_VARIABLE = /^(AWS_|TRAWL_ALLOW$)/;
/** Stands for the restart policy: a server gives up when NATS is slow to come. */
const MAX_STARTS = 4;
/** Small enough to be filled in a moment. NATS takes this limit only from a file. */
const NATS_CONFIG = "jetstream { max_file_store: 32MB }";
/** The pieces of a command or variable that differ outside a container: HOST:PORT, and the address of all interfaces. */
const ADDRESS = /([\w.-]+):(\d{4,5})\b|0\.0\.0\.0/g;

/** From a container's ports to this machine's. */
type Ports = Map<string, number>;

class LocalServer implements Server {
  readonly log: LogLine[] = [];
  /** From its clients, and to NATS. */
  readonly cables = { inward: new Cable(), outward: new Cable() };
  /** Where it listens. */
  readonly ports: Ports = new Map();
  /** Where others connect, which for a coordinator or worker is its cable. */
  readonly doors: Ports = new Map();
  private readonly routes: Ports = new Map();
  private readonly folder = scratchFolder();
  private daemon?: Daemon;
  private shouldRun = false;

  constructor(
    readonly name: string,
    readonly service: string,
    readonly definition: Service,
  ) {}

  get crash(): string | undefined {
    return this.shouldRun && this.daemon?.running === false ? crashReport(this.name, this.daemon) : undefined;
  }

  private get isTrawl(): boolean {
    return this.definition.build?.target === "trawl";
  }

  async reservePorts(): Promise<void> {
    for (const port of this.definition.expose ?? []) {
      const own = await freePort();
      this.ports.set(port, own);
      this.doors.set(port, this.isTrawl ? await this.cables.inward.leadTo(own) : own);
    }
  }

  async findRoutes(others: readonly LocalServer[]): Promise<void> {
    for (const other of others) {
      for (const [port, door] of other.doors) {
        const isCabled = this.isTrawl && isOfKind(other, "nats");
        this.routes.set(`${other.service}:${port}`, isCabled ? await this.cables.outward.leadTo(door) : door);
      }
    }
  }

  async start(): Promise<void> {
    for (let starts = 1; ; starts++) {
      const daemon = this.spawn();
      try {
        await this.becomeHealthy(daemon);
        this.shouldRun = true;
        return;
      } catch (error) {
        if (daemon.running || !this.isTrawl || starts === MAX_STARTS) throw error;
      }
    }
  }

  async stop(signal: NodeJS.Signals): Promise<number | null> {
    this.shouldRun = false;
    await this.daemon?.stop(signal);
    return this.daemon?.child.exitCode ?? null;
  }

  async setFrozen(frozen: boolean): Promise<void> {
    if (!this.daemon?.child.kill(frozen ? "SIGSTOP" : "SIGCONT"))
      throw new Error(this.crash ?? `${this.name} is not running.`);
  }

  async setCutOff(cutOff: boolean): Promise<void> {
    for (const cable of Object.values(this.cables)) cable.setCut(cutOff);
  }

  setSlowLink(slow: boolean): void {
    this.cables.inward.slow = slow;
  }

  /** The image's entry point does this in a container. */
  async createMongoUser(): Promise<void> {
    const { MONGO_INITDB_ROOT_USERNAME: createUser, MONGO_INITDB_ROOT_PASSWORD: pwd } = this.definition.environment;
    if (createUser === undefined) return;
    const client = new MongoClient(`mongodb://127.0.0.1:${this.ports.get("27017")}`);
    const creating = client.db("admin").command({ createUser, pwd, roles: ["root"] });
    await creating.finally(() => client.close());
  }

  private spawn(): Daemon {
    const { command, environment } = this.definition;
    const words = command.map((word) => `${this.ports.get(word) ?? this.localize(word)}`);
    const variables = shellVariablesHiddenFrom(environment);
    for (const [key, text] of Object.entries(environment)) variables[key] = this.localize(text);
    if (this.isTrawl) {
      variables.TRAWL_ADVERTISE = `127.0.0.1:${this.doors.get("7070")}`;
      this.daemon = new Daemon(process.execPath, [TRAWL, ...words], variables);
      collectLog([this.daemon.child.stdout, this.daemon.child.stderr], this.log);
    } else {
      if (isOfKind(this, "nats")) words.push("--config", this.writeFile("nats.conf", NATS_CONFIG));
      this.daemon = new Daemon(programFor(words[0]), words.slice(1), variables);
    }
    return this.daemon;
  }

  private writeFile(name: string, text: string): string {
    const path = join(this.folder, name);
    writeFileSync(path, text);
    return path;
  }

  private localize(text: string): string {
    const volume = this.definition.volumes?.[0].split(":")[1];
    if (volume !== undefined && text.startsWith(volume)) return this.folder + text.slice(volume.length);
    if (text.endsWith(".ts")) return join(ROOT, text);
    return text.replace(ADDRESS, (address, host?: string, port = "") => {
      if (host === undefined) return "127.0.0.1";
      const local = host === "0.0.0.0" || host === "127.0.0.1" ? this.ports.get(port) : this.routes.get(address);
      return local === undefined ? address : `127.0.0.1:${local}`;
    });
  }

  /** Asks the health check's URL, or else tries the first port. A service with no check is a job that must end well. */
  private async becomeHealthy(daemon: Daemon): Promise<void> {
    const check = this.definition.healthcheck?.test.join(" ");
    if (check === undefined) {
      await daemon.exited;
      if (daemon.child.exitCode !== 0) throw new Error(`${this.name} failed:\n${daemon.output}`);
      return;
    }
    const url = /http:[^' ]+/.exec(this.localize(check))?.[0];
    const [firstPort] = this.ports.values();
    // Trying the port first is much cheaper than a fetch that fails.
    await daemon.until(`${this.name} is healthy`, async () => {
      if (!(await acceptsConnections(firstPort))) return false;
      return url === undefined || (await fetch(url).catch(() => undefined))?.ok;
    });
  }
}

function programFor(name: string): string {
  if (name === "node") return process.execPath;
  // No package registry has Silo, so MinIO, of which it is a fork, stands in for it.
  return program(name === "silo" ? "minio" : (name as Program));
}

/** A container would not see them, and they could send the samples to another store or the servers to another NATS. */
function shellVariablesHiddenFrom(environment: Service["environment"]): Record<string, string | undefined> {
  const hidden = "AWS_ENDPOINT_URL" in environment ? /^(TRAWL|MINIO|AWS)_/ : /^(TRAWL|MINIO)_/;
  return Object.fromEntries(Object.keys(process.env).flatMap((key) => (hidden.test(key) ? [[key, undefined]] : [])));
}

export async function startLocalStack(shape: StackShape): Promise<Stack> {
  const secrets = newSecrets();
  const services = readServices(composeFiles(shape), composeVariables(secrets));
  if (!shape.samples) dropSamples(services);
  const newWorker = (number: number): LocalServer => new LocalServer(`worker-${number}`, "worker", services.worker);
  const all = Object.entries(services).flatMap(([name, service]) =>
    name === "worker"
      ? Array.from({ length: shape.workers }, (_, i) => newWorker(i + 1))
      : new LocalServer(name, name, service),
  );
  const remove = async (server: LocalServer): Promise<void> => {
    all.splice(all.indexOf(server), 1);
    await server.stop("SIGKILL");
    for (const cable of Object.values(server.cables)) cable.close();
  };
  const addressOf = (service: string, port: number): string =>
    `127.0.0.1:${all.find((server) => server.service === service)?.doors.get(`${port}`)}`;
  const members = [...all];
  let workerCount = shape.workers;
  const stack: Stack = {
    mode: "local",
    secrets,
    servers: (kind) => members.filter((server) => isOfKind(server, kind)),
    published: addressOf,
    internal: addressOf,
    async addWorker() {
      const worker = newWorker(++workerCount);
      await worker.reservePorts();
      await worker.findRoutes(all);
      all.push(worker);
      await worker.start();
      return { worker, remove: () => worker.stop("SIGTERM").then(() => remove(worker)) };
    },
    stop: async () => void (await Promise.all([...all].map(remove))),
  };
  await startInOrder(all).catch(async (error) => {
    await stack.stop();
    throw error;
  });
  return stack;
}

function dropSamples(services: Record<string, Service>): void {
  for (const name of SAMPLE_SERVICES) delete services[name];
  for (const { environment } of Object.values(services)) {
    for (const key of Object.keys(environment)) if (SAMPLE_VARIABLE.test(key)) delete environment[key];
  }
}

async function startInOrder(all: readonly LocalServer[]): Promise<void> {
  for (const server of all) await server.reservePorts();
  for (const server of all) await server.findRoutes(all);
  const starts = new Map<LocalServer, Promise<void>>();
  const started = (server: LocalServer): Promise<void> => {
    const needed = all.filter(({ service }) => service in (server.definition.depends_on ?? {}));
    const start =
      starts.get(server) ??
      Promise.all(needed.map(started))
        .then(() => server.start())
        .then(() => server.createMongoUser());
    starts.set(server, start);
    return start;
  };
  // All settle first, so that none starts after the clean-up.
  await Promise.allSettled(all.map(started));
  await Promise.all(starts.values());
}
