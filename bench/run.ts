// npm run bench -- [PATTERN] [--runs N] [--times-only] [--quick | --speed]
// Runs trawl and its peers in turn, checks their rows equal, and prints ratios.
import { readdirSync } from "node:fs";
import { cpus } from "node:os";
import { parseArgs } from "node:util";
import { digest, measure, summarize } from "./measure.ts";
import type { Case, Contest, Measurement } from "./suite.ts";

/** A short case is noisier, so it gets more runs. */
const RUNS = { fewest: 3, most: 9, forMs: 10_000 };
/** The cases of docs/performance.md. */
const SPEED =
  "^(parquet|filter|orc|csv|jsonl|paimon|paimon-lookup|mongodb|flight|flight-sql|sql|write|load|start)/" +
  "|^(paimon-keys/load|objects/slow-first-byte|doris/(unique|ten-times-the-rows))$";
/** One case of each kind of work. Once its data is made, it takes under five minutes. */
const QUICK = {
  pattern:
    "^(parquet/zstd|filter/all-columns|csv/events|write/scan-parquet-events|paimon/append|flight/direct|sql/parquet-few-groups)$",
  runs: "3",
};

const { values, positionals } = parseArgs({
  options: {
    runs: { type: "string" },
    "times-only": { type: "boolean" },
    quick: { type: "boolean" },
    speed: { type: "boolean" },
  },
  allowPositionals: true,
});
if (values.quick) Object.assign(values, { runs: values.runs ?? QUICK.runs, "times-only": true });
const pattern = new RegExp(positionals[0] ?? (values.quick ? QUICK.pattern : values.speed ? SPEED : ""));
const summary: string[] = [];
const missed: string[] = [];

async function loadCases(): Promise<Case[]> {
  const folder = new URL("suites/", import.meta.url);
  const suites = await Promise.all(readdirSync(folder).map((file) => import(new URL(file, folder).href)));
  return suites.flatMap((suite: { cases: Case[] }) => suite.cases).filter(({ name }) => pattern.test(name));
}

/** Also warms the page cache for both sides. */
async function checkRows({ trawl, peers, env, readBack = (command) => command }: Contest): Promise<void> {
  let ours: string | undefined;
  for (const peer of peers.filter(({ otherRows }) => !otherRows)) {
    ours ??= await digest(readBack(trawl), env);
    const theirs = await digest(readBack(peer.command), env);
    if (ours !== theirs) throw new Error(`The rows differ. trawl: ${ours}; ${peer.name}: ${theirs}`);
  }
}

function describe({ seconds, cpuSeconds, megabytes }: Measurement): string {
  return `${seconds.toFixed(2).padStart(7)} s ${cpuSeconds.toFixed(2).padStart(7)} s CPU ${megabytes.toFixed(0).padStart(6)} MB`;
}

function verdict(what: string, value: number, most: number | undefined, unit: string): string {
  if (most === undefined) return "";
  if (value > most) missed.push(what);
  return `  at most ${Number(most.toFixed(2))}${unit}: ${value > most ? "MISSED" : "met"}`;
}

function summaryRow(name: string, ours: Measurement, peer: string, { seconds, cpuSeconds }: Measurement): string {
  const theirs = `${peer}, ${seconds.toFixed(2)} s on ${(cpuSeconds / seconds).toFixed(1)} cores`;
  return `| ${name} | ${ours.seconds.toFixed(2)} s | ${theirs} | ${(ours.seconds / seconds).toFixed(2)} |`;
}

async function compete(name: string, contest: Contest): Promise<void> {
  await checkRows(contest);
  const commands = [contest.trawl, ...contest.peers.map((peer) => peer.command)];
  const runs = commands.map((): Measurement[] => []);
  const asked = values.runs === undefined ? contest.runs : Number(values.runs);
  const until = performance.now() + RUNS.forMs;
  const wantsMore = (done: number): boolean =>
    asked === undefined ? done < RUNS.fewest || (done < RUNS.most && performance.now() < until) : done < asked;
  while (wantsMore(runs[0].length)) {
    for (const [i, command] of commands.entries()) {
      await contest.beforeEach?.();
      runs[i].push(await measure(command, contest.env));
    }
  }
  const [ours, ...theirs] = runs.map(summarize);
  const time = verdict(`${name} (time)`, ours.seconds, contest.maxSeconds, " s");
  const memory = verdict(`${name} (memory)`, ours.megabytes, contest.maxMegabytes, " MB");
  console.log(`${name}, ${runs[0].length} runs\n  ${"trawl".padEnd(20)}${describe(ours)}${time}${memory}`);
  for (const [i, peer] of contest.peers.entries()) {
    const ratio = ours.seconds / theirs[i].seconds;
    const target = verdict(`${name} (${peer.name})`, ratio, peer.target, "");
    const goal = peer.goal === undefined ? "" : `  goal ${peer.goal}: ${ratio > peer.goal ? "not yet" : "met"}`;
    console.log(
      `  ${peer.name.padEnd(20)}${describe(theirs[i])}  ratio ${ratio.toPrecision(ratio < 1 ? 2 : 3)}${target}${goal}`,
    );
  }
  const [fastest] = [...theirs.keys()].sort((a, b) => theirs[a].seconds - theirs[b].seconds);
  if (fastest !== undefined) summary.push(summaryRow(name, ours, contest.peers[fastest].name, theirs[fastest]));
  if (values["times-only"]) return;
  for (const { name: what, value, unit, most } of (await contest.figures?.([ours, ...theirs])) ?? []) {
    console.log(`  ${what}: ${value.toPrecision(3)}${unit}${verdict(`${name} (${what})`, value, most, unit)}`);
  }
}

const cases = await loadCases();
if (cases.length === 0) throw new Error(`No benchmark matches ${pattern}.`);
console.log(
  `${cpus().length} cores of ${cpus()[0].model}, Node ${process.version}. Ratio: trawl's wall time to the peer's.`,
);
for (const { name, prepare } of cases) {
  // One broken case must not cost the hour's other figures.
  await (async () => {
    const contest = await prepare();
    await compete(name, contest).finally(() => contest.close?.());
  })().catch((error) => {
    console.log(`${name} FAILED`, error);
    missed.push(name);
  });
}
console.log(["\n| Case | trawl | Fastest peer | Ratio |", "| --- | --- | --- | --- |", ...summary].join("\n"));
if (missed.length > 0) console.log(`Missed: ${missed.join(", ")}`);
process.exitCode = missed.length > 0 ? 1 : 0;
