import { run } from "../testing/processes.ts";
import { type Command, type Measurement, pythonCommand } from "./suite.ts";

type Env = Readonly<Record<string, string>> | undefined;

async function outputOf([program, ...args]: Command, env: Env): Promise<string> {
  const { status, stdout, stderr } = await run(program, args, { env });
  if (status !== 0) throw new Error(`${args.slice(2).join(" ")} ended with ${status}:\n${stderr}`);
  return stdout.toString().trim();
}

/** One whole process, from start to exit, with its output thrown away. */
export async function measure(command: Command, env: Env): Promise<Measurement> {
  return JSON.parse(await outputOf(pythonCommand("measure.py", command), env));
}

/** The row count and a hash of the rows that the command writes, whatever their order. */
export function digest(command: Command, env: Env): Promise<string> {
  return outputOf(pythonCommand("digest.py", command), env);
}

export function median(values: readonly number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >>> 1];
}

/** The median times and the highest memory. */
export function summarize(runs: readonly Measurement[]): Measurement {
  return {
    seconds: median(runs.map((one) => one.seconds)),
    cpuSeconds: median(runs.map((one) => one.cpuSeconds)),
    megabytes: Math.max(...runs.map((one) => one.megabytes)),
  };
}
