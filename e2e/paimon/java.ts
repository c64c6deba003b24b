import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { ROOT } from "../../scripts/tools.ts";
import { compileJava, javaCommand, LEAN_JVM } from "../../testing/paimon/jvm.ts";
import type { Answer, Read, TableChange, TableState, Value } from "../../testing/paimon/script.ts";
import { scratchFolder } from "../../testing/processes.ts";

const PROJECT = join(ROOT, "e2e/paimon/oracle");
const POM = join(PROJECT, "pom.xml");
const COMMON_CLASSES = ["Oracle", "Json", "Values", "Writes", "Reads"];
const CLASSES_SINCE = { "1.3": "Since13", "2.0": "Since20" };

export const DEFAULT_RELEASE = /<paimon.version>(.*)</.exec(readFileSync(POM, "utf8"))?.[1] as string;

/** Java refused a command. */
export class JavaError extends Error {}

/** Java Paimon in one JVM, with its tables in `warehouse`. It takes one command at a time. */
export class Java {
  private readonly child: ChildProcessWithoutNullStreams;
  private readonly replies: AsyncIterator<string>;

  /** With the options of a REST `catalog`, its tables are those of that catalog's database `oracle` instead. */
  constructor(
    warehouse: string,
    readonly release = DEFAULT_RELEASE,
    catalog?: Record<string, string>,
  ) {
    const extensions = Object.entries(CLASSES_SINCE).flatMap(([since, name]) => (this.atLeast(since) ? [name] : []));
    const classpath = compileWithPaimon(
      [...COMMON_CLASSES, ...extensions].map((name) => join(PROJECT, "src", `${name}.java`)),
      release,
    );
    const settings = [...LEAN_JVM, "-Duser.timezone=UTC", `-Djava.io.tmpdir=${scratchFolder()}`];
    if (catalog !== undefined) settings.push(`-Dcatalog=${JSON.stringify({ options: catalog })}`);
    mkdirSync(warehouse, { recursive: true });
    this.child = spawn(javaCommand(), [...settings, "-cp", classpath, "Oracle", ...extensions], {
      cwd: warehouse,
      env: { ...process.env, LC_ALL: "C.UTF-8" },
    });
    this.child.stderr.pipe(process.stderr);
    this.replies = createInterface(this.child.stdout)[Symbol.asyncIterator]();
  }

  atLeast(release: string): boolean {
    return this.release.localeCompare(release, "en", { numeric: true }) >= 0;
  }

  async change(table: string, change: TableChange): Promise<TableState> {
    const state = await this.ask<TableState>({ table, ...change });
    state.snapshots.sort((a, b) => a.id - b.id);
    return state;
  }

  read(table: string, read: Read): Promise<Answer> {
    return this.ask({ table, do: "read", ...read });
  }

  /** The row that Java's point lookup finds for each key, or null. */
  async lookUp(table: string, keys: readonly Record<string, Value>[]): Promise<(Value[] | null)[]> {
    const records = keys.map((row) => ({ row }));
    return (await this.ask<{ rows: (Value[] | null)[] }>({ table, do: "lookup", records })).rows;
  }

  async stop(): Promise<void> {
    if (this.child.exitCode !== null) return;
    this.child.stdin.end();
    await once(this.child, "close");
  }

  private async ask<Reply>(command: object): Promise<Reply> {
    this.child.stdin.write(`${JSON.stringify(command)}\n`);
    const line = await this.replies.next();
    if (line.done) throw new Error("The JVM ended.");
    const reply = JSON.parse(line.value);
    if (reply.error !== undefined) throw new JavaError(reply.error, { cause: reply.trace });
    return reply;
  }
}

/** Has Maven fetch the jars, once for each release, and gives the class path of the compiled sources. */
export function compileWithPaimon(sources: readonly string[], release = DEFAULT_RELEASE): string {
  return compileJava(sources, POM, [`-Dpaimon.version=${release}`]);
}
