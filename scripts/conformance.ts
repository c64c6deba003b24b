// conformance.ts FOLDER [N] [--case NAME]: runs a folder's cases with its own `check` script, embedded and then through
// a real cluster. With N, only every Nth case goes through the cluster. The cases of FOLDER/../reports/misread.jsonl and
// refused.jsonl, if they are there, all run both ways. With a name, only that case runs.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { startCluster } from "../e2e/support/cluster.ts";
import { run } from "../testing/processes.ts";
import { python, ROOT } from "./tools.ts";

const { values, positionals } = parseArgs({ options: { case: { type: "string" } }, allowPositionals: true });
const [folder, step = "1"] = positionals;
const cases = ["files", "paimon"].flatMap((kind) =>
  readdirSync(join(folder, kind))
    .filter((name) => name.endsWith(".jsonl"))
    .map((name) => join(folder, kind, name)),
);

const reported = ["misread", "refused"]
  .map((name) => join(folder, `../reports/${name}.jsonl`))
  .filter((file) => existsSync(file));

function namesIn(files: readonly string[]): string[] {
  const lines = files.flatMap((file) => readFileSync(file, "utf8").split("\n"));
  return lines.filter((line) => line.trim() !== "").map((line) => JSON.parse(line).name);
}

/** The flags that make `check` run these cases alone. */
function only(names: readonly string[]): string[] {
  return ["-k", `^(${names.map((name) => name.replace(/[^\w/]/g, "\\$&")).join("|")})$`];
}

async function check(how: string, files: readonly string[], ...flags: string[]): Promise<void> {
  const { status, stdout, stderr } = await run(python(), [join(folder, "check"), ...files, ...flags], { cwd: ROOT });
  process.stdout.write(`${how}:\n${stdout}${stderr}`);
  if (status !== 0) process.exitCode = 1;
}

const all = [...cases, ...reported];
const chosen = values.case === undefined ? undefined : [values.case];
if (chosen && !namesIn(all).includes(chosen[0])) throw new Error(`${folder} has no case named ${values.case}.`);
const sample = [...namesIn(cases).filter((_, i) => i % Number(step) === 0), ...namesIn(reported)];

await check("Embedded", all, ...(chosen ? only(chosen) : []));
const cluster = await startCluster({ workers: 2 });
try {
  await check("Through a cluster", all, ...only(chosen ?? sample), "--coordinator", cluster.address);
} finally {
  await cluster.stop();
}
