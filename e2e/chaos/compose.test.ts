import { cpSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { program, ROOT } from "../../scripts/tools.ts";
import { run, scratchFolder } from "../../testing/processes.ts";
import { readServices } from "./stack/compose-file.ts";
import { composeFiles, composeVariables, newSecrets } from "./stack/stack.ts";

const secrets = newSecrets();
const variables = composeVariables(secrets);

function config(files, env = variables) {
  const args = [...files.flatMap((file) => ["--file", file]), "config", "--format", "json"];
  return run(program("docker-compose"), args, { cwd: ROOT, env });
}

describe.each([
  { samples: false, threeNats: false },
  { samples: true, threeNats: false },
  { samples: true, threeNats: true },
])("the compose files for %o", async (shape) => {
  const files = composeFiles({ workers: 3, ...shape });
  const { status, stdout, stderr } = await config(files);
  const services = () => Object.entries(JSON.parse(stdout).services);

  test("are valid, and local mode reads the same commands and variables from them", () => {
    expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
    const essence = (entries) =>
      Object.fromEntries(entries.map(([name, { command, environment = {} }]) => [name, { command, environment }]));
    expect(essence(Object.entries(readServices(files, variables)))).toEqual(essence(services()));
  });

  test("run nothing as root, publish only on loopback, and check every server's health", () => {
    const dockerfile = readFileSync(join(ROOT, "Dockerfile"), "utf8");
    for (const [name, { user, ports = [], healthcheck, build }] of services()) {
      expect(user, name).toMatch(/^(node|mongodb|1000:1000)$/);
      for (const port of ports) expect(port.host_ip, name).toBe("127.0.0.1");
      expect(healthcheck === undefined, name).toBe(name === "sample-data");
      if (build) expect(dockerfile).toContain(` AS ${build.target}\n`);
    }
  });

  test("let the workers scale", () => {
    const { worker } = Object.fromEntries(services());
    expect([worker.ports, worker.container_name, worker.hostname]).toEqual([undefined, undefined, undefined]);
  });
});

test.each(Object.keys(secrets))("%s has no default", async (name) => {
  const { status, stderr } = await config(["docker-compose.yml"], { ...variables, [name]: "" });
  expect(status).not.toBe(0);
  expect(stderr).toContain(name);
});

test("compose-up.sh makes the secrets that are missing, keeps them, and gives compose commands that it accepts", async () => {
  const folder = scratchFolder();
  for (const path of ["docker-compose.yml", "scripts/compose-up.sh", "scripts/make-secrets.sh"]) {
    cpSync(join(ROOT, path), join(folder, path));
  }
  // With no engine, the real compose can only parse a command's flags, and resolve the file with the secrets.
  const docker = `#!/bin/sh -e
shift
echo "$*" >> calls
verb=$1
shift
'${program("docker-compose")}' "$verb" --help "$@" > /dev/null
if [ "$verb" = up ]; then '${program("docker-compose")}' config --format json > resolved.json; fi`;
  mkdirSync(join(folder, "bin"));
  writeFileSync(join(folder, "bin/docker"), docker, { mode: 0o755 });
  const unset = Object.fromEntries(Object.keys(secrets).map((name) => [name, undefined]));
  const noEngine = { DOCKER_HOST: `unix://${folder}/no-engine.sock`, DOCKER_CONTEXT: undefined };
  const env = { ...unset, ...noEngine, PATH: `${join(folder, "bin")}:${process.env.PATH}` };
  const up = () => run(join(folder, "scripts/compose-up.sh"), ["--scale", "worker=4"], { env });
  const read = (name) => readFileSync(join(folder, name), "utf8");

  const { status, stdout, stderr } = await up();
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  const made = read(".env");
  const values = Object.fromEntries([...made.matchAll(/^(\w+)=([\da-f]{64})$/gm)].map((line) => line.slice(1)));
  expect([Object.keys(values), new Set(Object.values(values)).size]).toEqual([Object.keys(secrets), 5]);
  expect(statSync(join(folder, ".env")).mode & 0o777).toBe(0o600);
  for (const value of Object.values(values)) expect(stdout.toString()).not.toContain(value);

  const { services } = JSON.parse(read("resolved.json"));
  const started = /^up .* --scale worker=4 (.*)\nrun .* (\S+)$/m.exec(read("calls")).slice(1).join(" ").split(" ");
  const needed = started.flatMap((name) => [name, ...Object.keys(services[name].depends_on ?? {})]);
  expect(new Set(needed)).toEqual(new Set(Object.keys(services)));
  const dashboard = services["coordinator-1"].ports.find(({ target }) => target === 8080);
  expect(stdout.toString()).toContain(`http://${dashboard.host_ip}:${dashboard.published}/`);

  const edited = made.replace(/^NATS_PASSWORD=.*\n/m, "").trimEnd();
  writeFileSync(join(folder, ".env"), edited);
  await up();
  expect(read(".env")).toMatch(new RegExp(`^${edited}\nNATS_PASSWORD=[\\da-f]{64}\n$`));
});
