// Finds the programs that tests and benchmarks run, or unpacks them into .tools/ without root.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("..", import.meta.url));
const TOOLS = join(ROOT, ".tools");
const CURRENT_NATS = "2.15.3";

/** A program with a `version` is named PROGRAM-VERSION here and on PATH, and has a folder of its own. */
type Origin = { debian: string } | { conda: string; version?: string };

const PROGRAMS = {
  "nats-server": { debian: "nats-server" },
  minio: { conda: "minio-server" },
  grpcurl: { conda: "grpcurl" },
  "docker-compose": { conda: "docker-compose" },
  mongod: { conda: "mongodb" },
  mongos: { conda: "mongodb" },
  "mongod-5.0": { conda: "mongodb", version: "5.0" },
  "mongos-5.0": { conda: "mongodb", version: "5.0" },
  chromium: { debian: "chromium-headless-shell" },
  mariadbd: { debian: "mariadb-server-core" },
  "node-24": { conda: "nodejs", version: "24" },
  javac: { conda: "openjdk" },
  mvn: { conda: "maven" },
  go: { conda: "go-nocgo" },
  etcd: { conda: "etcd" },
  "kube-apiserver": { conda: "kubernetes-server" },
  kubectl: { conda: "kubernetes-client" },
} satisfies Record<string, Origin>;

export type Program = keyof typeof PROGRAMS;

export const KUBERNETES_PROGRAMS: readonly Program[] = ["etcd", "kube-apiserver", "kubectl"];

/** What the tests start. Only CI needs the second Node, Go for a current NATS, Java for its clients, and Kubernetes. */
export const TEST_PROGRAMS = (Object.keys(PROGRAMS) as Program[]).filter(
  (name) => !["node-24", "go", "javac", "mvn", ...KUBERNETES_PROGRAMS].includes(name),
);

export function isFromDebian(name: Program): boolean {
  return "debian" in PROGRAMS[name];
}

function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return folders.map((folder) => join(folder, name)).find((path) => existsSync(path));
}

function run(command: string, args: string[], cwd = TOOLS, env: Record<string, string> = {}): void {
  mkdirSync(cwd, { recursive: true });
  execFileSync(command, args, { cwd, env: { ...process.env, ...env }, stdio: ["ignore", "ignore", "inherit"] });
}

function unpackDebian(name: string, into: string): void {
  // Package lists of our own, because refreshing the system's takes root.
  const state = join(TOOLS, "apt");
  mkdirSync(join(state, "partial"), { recursive: true });
  const settings = ["-qq", "-o", `Dir::State::Lists=${state}`, "-o", `Dir::Cache=${state}`];
  run("apt-get", [...settings, "update"]);
  // The package, and whichever of its libraries this machine lacks.
  const download = [
    "-o",
    `Dir::Cache::Archives=${state}`,
    "-o",
    "Debug::NoLocking=1",
    "--download-only",
    "--reinstall",
  ];
  run("apt-get", [...settings, ...download, "--no-install-recommends", "install", name]);
  for (const file of readdirSync(state).filter((entry) => entry.endsWith(".deb"))) {
    run("dpkg-deb", ["--extract", join(state, file), into]);
  }
  rmSync(state, { recursive: true });
}

/** Chromium has to be told where its libraries and fonts were unpacked. */
function writeChromiumLauncher(folder: string, launcher: string): void {
  const fonts = `<dir>/usr/share/fonts</dir><dir prefix="relative">usr/share/fonts</dir>`;
  const rules = `<include ignore_missing="yes">/etc/fonts/conf.d</include><cachedir prefix="xdg">fontconfig</cachedir>`;
  writeFileSync(join(folder, "fonts.conf"), `<fontconfig>${fonts}${rules}</fontconfig>`);
  const script = `#!/bin/sh
root=$(dirname "$0")/../..
arch=$(uname -m)-linux-gnu
export LD_LIBRARY_PATH="$root/usr/lib/$arch:$root/usr/lib/$arch/pulseaudio:$root/lib/$arch" FONTCONFIG_FILE="$root/fonts.conf"
exec "$root/usr/lib/chromium/chromium-headless-shell" "$@"
`;
  mkdirSync(dirname(launcher), { recursive: true });
  writeFileSync(launcher, script, { mode: 0o755 });
}

function unpackConda(name: string, into: string): void {
  const client = ["micromamba", "mamba", "conda"].find(onPath);
  if (client === undefined) throw new Error("none of micromamba, mamba and conda is on PATH");
  run(client, ["create", "--yes", "--quiet", "--prefix", into, "--override-channels", "-c", "conda-forge", name]);
}

/** The path of a program, unpacked first if need be. */
export function program(name: Program): string {
  const origin: Origin = PROGRAMS[name];
  const isDebian = "debian" in origin;
  const version = isDebian ? undefined : origin.version;
  const packageName = isDebian ? origin.debian : [origin.conda, version].filter(Boolean).join("=");
  const folder = join(TOOLS, packageName.replace("=", "-"));
  const unpacked = join(folder, isDebian ? "usr/sbin" : "bin", version ? name.replace(`-${version}`, "") : name);
  const found = onPath(name) ?? (existsSync(unpacked) ? unpacked : undefined);
  if (found !== undefined) return found;
  console.error(`Unpacking ${packageName} into .tools/`);
  try {
    (isDebian ? unpackDebian : unpackConda)(packageName, folder);
    if (name === "chromium") writeChromiumLauncher(folder, unpacked);
  } catch (cause) {
    const where = `${name === "chromium" ? name : packageName} from ${isDebian ? "Debian" : "conda-forge"}`;
    throw new Error(`Cannot unpack ${name} (${(cause as Error).message}). Install ${where} and put ${name} on PATH.`);
  }
  return unpacked;
}

/** A current NATS beside Debian's 2.9. Neither Debian nor conda-forge has one, so it is built from its Go module. */
export function currentNats(): string {
  const folder = join(TOOLS, `nats-server-${CURRENT_NATS}`);
  const built = join(folder, "nats-server");
  if (existsSync(built)) return built;
  console.error(`Building NATS ${CURRENT_NATS} into .tools/`);
  const module = `github.com/nats-io/nats-server/v2@v${CURRENT_NATS}`;
  run(program("go"), ["install", module], TOOLS, { GOBIN: folder, CGO_ENABLED: "0" });
  return built;
}

/** The command of an earlier release, built from git's history. Undefined in a copy that lacks the commit. */
export function releasedTrawl(commit: string): string | undefined {
  const folder = join(TOOLS, `trawl-${commit}`);
  const [command, stamp] = ["dist/trawl.cjs", "built"].map((name) => join(folder, name));
  if (existsSync(stamp)) return command;
  if (spawnSync("git", ["cat-file", "-e", `${commit}^{commit}`], { cwd: ROOT }).status !== 0) return undefined;
  console.error(`Building trawl ${commit} into .tools/`);
  mkdirSync(folder, { recursive: true });
  run("git", ["archive", "--output", join(folder, "source.tar"), commit], ROOT);
  run("tar", ["-xf", "source.tar"], folder);
  run("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"], folder);
  run("npx", ["tsx", "scripts/build.ts"], folder);
  writeFileSync(stamp, "");
  return command;
}

export function javaHome(): string {
  return dirname(dirname(realpathSync(program("javac"))));
}

/** The path of one jar from Maven Central, named as GROUP:ARTIFACT:VERSION. */
export function mavenJar(name: string): string {
  const folder = join(TOOLS, "jars");
  const jar = join(folder, `${name.split(":").slice(1).join("-")}.jar`);
  if (existsSync(jar)) return jar;
  console.error(`Fetching ${name} into .tools/`);
  const copy = ["dependency:copy", `-Dartifact=${name}`, `-DoutputDirectory=${folder}`];
  run(program("mvn"), ["--quiet", "--batch-mode", ...copy], TOOLS, { JAVA_HOME: javaHome() });
  return jar;
}

/** The interpreter of a virtual environment that holds the packages of `scripts/python/<name>.txt`. */
export function python(name = "tests"): string {
  const requirements = join(ROOT, "scripts/python", `${name}.txt`);
  const folder = join(TOOLS, `python-${name}`);
  const interpreter = join(folder, "bin/python");
  const stamp = join(folder, "installed.txt");
  const wanted = readFileSync(requirements, "utf8");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return interpreter;
  console.error(`Installing the Python packages for ${name} into .tools/`);
  try {
    if (!existsSync(interpreter)) run("python3", ["-m", "venv", folder]);
    // These two are large, and compiling every module takes far longer than compiling the few that are imported.
    const flags = [
      "--quiet",
      "--disable-pip-version-check",
      ...(["clients", "engines"].includes(name) ? ["--no-compile"] : []),
    ];
    run(interpreter, ["-m", "pip", "install", ...flags, "-r", requirements]);
  } catch (cause) {
    throw new Error(`Cannot set up Python (${(cause as Error).message}). Install Python 3.11 or later, with venv.`);
  }
  writeFileSync(stamp, wanted);
  return interpreter;
}
