// Runs the compose files' services in containers, under a project name of their own.
import { spawnSync } from "node:child_process";
import { ROOT } from "../../../scripts/tools.ts";
import { Daemon, eventually, run } from "../../../testing/processes.ts";
import { readServices } from "./compose-file.ts";
import type { LogLine, Server, Stack, StackShape } from "./stack.ts";
import { collectLog, composeFiles, composeVariables, crashReport, isOfKind, newSecrets } from "./stack.ts";

const PROJECT = "trawl-chaos";
const ENGINE_PATIENCE_MS = 10_000;

export function dockerAnswers(): boolean {
  return spawnSync("docker", ["info"], { stdio: "ignore", timeout: ENGINE_PATIENCE_MS }).status === 0;
}

async function docker(args: string[], env?: Record<string, string>): Promise<string> {
  const { status, stdout, stderr } = await run("docker", args, { cwd: ROOT, env });
  if (status !== 0) throw new Error(`docker ${args.join(" ")} failed:\n${stderr}`);
  return stdout.toString().trim();
}

class Container implements Server {
  readonly log: LogLine[] = [];
  follower?: Daemon;

  constructor(
    readonly name: string,
    readonly service: string,
  ) {}

  /** Following a log ends with the container, also when the restart policy starts it again. */
  get crash(): string | undefined {
    return this.follower?.running === false ? crashReport(this.name, this.follower) : undefined;
  }

  async start(): Promise<void> {
    await docker(["start", this.name]);
    const inspect = (field: string): Promise<string> => docker(["inspect", "--format", `{{${field}}}`, this.name]);
    await eventually(`${this.name} is healthy`, async () => (await inspect(".State.Health.Status")) === "healthy");
    this.follower = new Daemon("docker", ["logs", "--follow", "--since", await inspect(".State.StartedAt"), this.name]);
    collectLog([this.follower.child.stdout, this.follower.child.stderr], this.log);
    if (!isOfKind(this, "nats")) await this.follower.until("its log arrives", () => this.follower?.output);
  }

  /** `docker stop`, unlike `docker kill`, always suspends the restart policy. */
  async stop(signal: string): Promise<number> {
    const { follower } = this;
    this.follower = undefined;
    await docker(["stop", "--signal", signal, this.name]);
    await follower?.exited;
    return Number(await docker(["wait", this.name]));
  }

  async setFrozen(frozen: boolean): Promise<void> {
    await docker([frozen ? "pause" : "unpause", this.name]);
  }

  async setCutOff(cutOff: boolean): Promise<void> {
    await docker(["network", cutOff ? "disconnect" : "connect", `${PROJECT}_default`, this.name]);
  }
}

export async function startComposeStack(shape: StackShape): Promise<Stack> {
  const secrets = newSecrets();
  const [files, variables] = [composeFiles(shape), composeVariables(secrets)];
  const services = readServices(files, variables);
  const project = ["compose", "--project-name", PROJECT, ...files.flatMap((file) => ["--file", file])];
  const compose = (...args: string[]): Promise<string> => docker([...project, ...args], variables);
  const all: Container[] = [];
  let members: Container[] = [];
  let adding: Promise<Container[]> = Promise.resolve([]);
  const adoptNew = async (): Promise<Container[]> => {
    const lines = (await compose("ps", "--all", "--format", "{{.Name}} {{.Service}}")).split("\n");
    const found = lines
      .map((line) => new Container(...(line.split(" ") as [string, string])))
      .filter(
        ({ name, service }) => /^(coordinator|worker|nats)/.test(service) && !all.some((old) => old.name === name),
      );
    await Promise.all(found.map((container) => container.start()));
    all.push(...found);
    return found;
  };
  const stack: Stack = {
    mode: "compose",
    secrets,
    servers: (kind) => members.filter((server) => isOfKind(server, kind)),
    published: (service, port) =>
      services[service].ports?.find((entry) => entry.endsWith(`:${port}`))?.replace(/:\d+$/, "") as string,
    internal: (service, port) => `${service}:${port}`,
    async addWorker() {
      adding = adding.then(async () => {
        const count = all.filter((server) => isOfKind(server, "worker")).length + 1;
        await compose("create", "--no-recreate", "--scale", `worker=${count}`, "worker");
        return adoptNew();
      });
      const [worker] = await adding;
      const remove = async (): Promise<void> => {
        await worker.stop("SIGTERM");
        await docker(["rm", worker.name]);
        all.splice(all.indexOf(worker), 1);
      };
      return { worker, remove };
    },
    async stop() {
      await Promise.all(all.map(({ follower }) => follower?.stop()));
      await compose("down", "--volumes", "--remove-orphans", "--timeout", "0");
    },
  };
  try {
    await stack.stop(); // What an interrupted run left has other secrets.
    await compose("up", "--detach", "--build", "--scale", `worker=${shape.workers}`, "--scale", "sample-data=0");
    await compose("run", "--rm", "--build", "--no-TTY", "sample-data");
    members = await adoptNew();
    return stack;
  } catch (error) {
    await stack.stop();
    throw error;
  }
}
