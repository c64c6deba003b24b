// Has Java write the tables of fixtures.tar.gz anew, and examples/orders if it is missing.
import { execFileSync } from "node:child_process";
import { cpSync, existsSync } from "node:fs";
import { join } from "node:path";
import { python, ROOT } from "../../scripts/tools.ts";
import { ARCHIVE, appendCases, CASES_FILE, tableFolder } from "../../testing/paimon/fixtures.ts";
import { DATABASE, type ReadCase } from "../../testing/paimon/script.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { CAST_SOURCES, castTable } from "./casts.ts";
import { type Recipe, randomTable } from "./histories/index.ts";
import { DEFAULT_RELEASE, Java } from "./java.ts";
import { playScenario, SCENARIOS } from "./scenarios.ts";
import { HIVE_FILES } from "./unusual-tables.ts";

const VECTORS = { "deletion-vectors.enabled": "true", "deletion-vectors.bitmap64": "false" };
const WIDE_VECTORS = { ...VECTORS, "deletion-vectors.bitmap64": "true" };
const NO_VECTORS = { "deletion-vectors.enabled": "false" };

function seeds(first: number, count: number): Recipe[] {
  return Array.from({ length: count }, (_, index) => ({ seed: first + index }));
}

const RECIPES: Record<string, Recipe[]> = {
  [DEFAULT_RELEASE]: [
    ...seeds(0, 20),
    { seed: 100, family: "deduplicate", options: { ...VECTORS, "changelog-producer": "lookup", bucket: "2" } },
    { seed: 101, family: "deduplicate", options: { ...WIDE_VECTORS, "changelog-producer": "input", bucket: "-1" } },
    { seed: 102, family: "aggregation", options: { ...NO_VECTORS, "changelog-producer": "full-compaction" } },
    { seed: 103, family: "deduplicate", options: { bucket: "-2", "file.compression": "zstd" } },
    { seed: 104, family: "row-tracking", options: WIDE_VECTORS },
    { seed: 105, family: "data-evolution", options: VECTORS },
  ],
  "1.3.1": seeds(200, 3),
  "0.9.0": seeds(300, 3),
};

const warehouse = scratchFolder();
execFileSync(python(), [join(ROOT, "e2e/paimon/write_hive_files.py"), join(warehouse, HIVE_FILES)]);
const cases: ReadCase[] = [];
const newest = new Java(warehouse);
for (const source of Object.keys(CAST_SOURCES)) cases.push(...(await castTable(newest, source)));
for (const [release, recipes] of Object.entries(RECIPES)) {
  const writer = release === DEFAULT_RELEASE ? newest : new Java(warehouse, release);
  for (const [table, scenario] of Object.entries(SCENARIOS)) {
    if ((scenario.release ?? DEFAULT_RELEASE) === release) cases.push(...(await playScenario(writer, table)));
  }
  for (const recipe of recipes) cases.push(...(await randomTable(writer, newest, recipe)).cases);
  if (writer !== newest) await writer.stop();
}
await newest.stop();
appendCases(warehouse, cases);
const anonymous = ["--owner=0", "--group=0", "--numeric-owner", "--sort=name"];
execFileSync("tar", [...anonymous, "-czf", ARCHIVE, "-C", warehouse, CASES_FILE, DATABASE]);
const example = join(ROOT, "examples/orders");
if (!existsSync(example)) cpSync(tableFolder(warehouse, "orders"), example, { recursive: true });
console.log(`Wrote ${cases.length} cases.`);
