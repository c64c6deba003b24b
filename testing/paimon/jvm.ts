// Builds the small Java programs that tests run against Paimon's own jars.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync } from "node:fs";
import { delimiter, join } from "node:path";
import { javaHome, program, ROOT } from "../../scripts/tools.ts";

export const LEAN_JVM = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmx1g"];

export function javaCommand(): string {
  return join(javaHome(), "bin/java");
}

/** Has Maven fetch the jars that `pom` names, and gives the class path of the compiled sources with those jars. */
export function compileJava(sources: readonly string[], pom: string, mavenFlags: readonly string[] = []): string {
  const jarList = builtOnce([readFileSync(pom, "utf8"), ...mavenFlags], (folder) => {
    const goal = [`-Dmdep.outputFile=${join(folder, "classpath")}`, "dependency:build-classpath"];
    const env = { ...process.env, JAVA_HOME: javaHome() };
    execFileSync(program("mvn"), ["-q", "-B", "-f", pom, ...mavenFlags, ...goal], { env, stdio: "inherit" });
  });
  const jars = readFileSync(join(jarList, "classpath"), "utf8");
  const classes = builtOnce([jars, ...sources.map((source) => readFileSync(source, "utf8"))], (folder) => {
    const settings = [...LEAN_JVM.map((flag) => `-J${flag}`), "-proc:none", "-nowarn", "-encoding", "UTF-8"];
    execFileSync(program("javac"), [...settings, "-cp", jars, "-d", folder, ...sources], { stdio: "inherit" });
  });
  return classes + delimiter + jars;
}

/** A folder in .tools/ that is named for its inputs. It appears whole, so tests that run side by side may both build it. */
function builtOnce(inputs: readonly string[], build: (folder: string) => void): string {
  const parent = join(ROOT, ".tools/java");
  const folder = join(parent, createHash("sha256").update(JSON.stringify(inputs)).digest("hex").slice(0, 16));
  if (existsSync(folder)) return folder;
  mkdirSync(parent, { recursive: true });
  const draft = mkdtempSync(`${folder}-`);
  try {
    build(draft);
    if (!existsSync(folder)) renameSync(draft, folder);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
  return folder;
}
