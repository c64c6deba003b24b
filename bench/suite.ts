// What a file in bench/suites/ exports (`cases`), and the helpers that it makes its data and commands with.
import { execFileSync } from "node:child_process";
import { existsSync, linkSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { python, ROOT } from "../scripts/tools.ts";

/** A program and its arguments. It writes an Arrow IPC stream to stdout, unless the case says otherwise. */
export type Command = readonly string[];

export interface Peer {
  readonly name: string;
  readonly command: Command;
  /** The most that trawl's wall time may be, as a multiple of this peer's. */
  readonly target?: number;
  /** What it should be one day. Missing it does not fail the run. */
  readonly goal?: number;
  /** Says that it reads other data than trawl, as when trawl is compared with itself at another size. */
  readonly otherRows?: boolean;
}

export interface Measurement {
  readonly seconds: number;
  readonly cpuSeconds: number;
  readonly megabytes: number;
}

export interface Figure {
  readonly name: string;
  readonly value: number;
  /** With the space before it. */
  readonly unit: string;
  readonly most?: number;
}

export interface Contest {
  readonly trawl: Command;
  readonly peers: readonly Peer[];
  readonly env?: Readonly<Record<string, string>>;
  readonly maxSeconds?: number;
  readonly maxMegabytes?: number;
  /** Runs of each side, when the default is too many. */
  readonly runs?: number;
  /** Not timed. */
  beforeEach?(): Promise<void>;
  /** For commands that write their rows elsewhere: one that runs `command`, and then streams what it wrote. */
  readBack?(command: Command): Command;
  /** What else is measured, after the timed runs. It is given their results, trawl's first. */
  figures?(results: readonly Measurement[]): Promise<Figure[]>;
  /** Stops what `prepare` started. */
  close?(): Promise<void>;
}

export interface Case {
  readonly name: string;
  prepare(): Promise<Contest>;
}

export function trawlCommand(...args: string[]): Command {
  return [process.execPath, join(ROOT, "dist/trawl.cjs"), ...args];
}

export function scanCommand(source: string, ...flags: string[]): Command {
  return trawlCommand("scan", source, "--format", "arrow", ...flags);
}

/** Runs `bench/python/<script>` in the environment of `scripts/python/<environment>.txt`. */
export function pythonCommand(script: string, args: readonly string[], environment?: string): Command {
  return [python(environment), "-B", join(ROOT, "bench/python", script), ...args];
}

/** The path of a file or folder of data, which the command that `make` gives writes on first use. */
export function dataset(name: string, make: (path: string) => Command): string {
  const path = join(ROOT, "bench/.data", name);
  if (existsSync(path)) return path;
  console.error(`Making ${name}`);
  const draft = join(ROOT, "bench/.data", `draft-${process.pid}`);
  mkdirSync(draft, { recursive: true });
  try {
    const [program, ...args] = make(join(draft, name));
    execFileSync(program, args, { stdio: ["ignore", "inherit", "inherit"] });
    renameSync(join(draft, name), path);
  } finally {
    rmSync(draft, { recursive: true });
  }
  return path;
}

/** A folder that holds a file, or those of a folder, ten times, as links. */
export function tenTimes(file: string): string {
  const folder = `${file}-ten-times`;
  if (mkdirSync(folder, { recursive: true }) !== undefined) {
    const files = statSync(file).isDirectory() ? readdirSync(file).map((name) => join(file, name)) : [file];
    for (const one of files)
      for (let copy = 0; copy < 10; copy++) linkSync(one, join(folder, `${copy}-${basename(one)}`));
  }
  return folder;
}
