import type { Options, ReadCase } from "../../../testing/paimon/script.ts";
import { Examiner } from "../examiner.ts";
import { type Java, JavaError } from "../java.ts";
import { designTable, type Family } from "./design.ts";
import { History, type HistorySize } from "./history.ts";
import { askForPairs, askQuestions } from "./questions.ts";
import { Random } from "./random.ts";
import { askSystemTables } from "./system-tables.ts";

const FAMILIES: Family[] = [
  ...(["deduplicate", "append", "aggregation", "partial-update", "sequence-groups", "deduplicate"] as const),
  ...(["first-row", "aggregation", "row-tracking", "data-evolution"] as const),
];
const SMALL: HistorySize = { steps: 8, keys: 14 };
/** Enough for several pages, row groups and files in a commit. */
const LARGE: HistorySize = { steps: 5, keys: 2500 };
const MAX_DESIGNS = 20;

export interface Recipe {
  seed: number;
  /** Otherwise the seed chooses. */
  family?: Family;
  options?: Options;
  isLarge?: boolean;
}

/** Has `java` write the table of a seed, and `reader` answer every kind of read of it. */
export async function randomTable(
  java: Java,
  reader: Java,
  recipe: Recipe,
): Promise<{ cases: ReadCase[]; refusals: string[] }> {
  const { seed, options = {} } = recipe;
  const families = java.atLeast("1.3") ? FAMILIES : FAMILIES.slice(0, -2);
  const family = recipe.family ?? families[seed % families.length];
  const table = `${family}-${seed}`;
  const random = new Random(table);
  const refusals: string[] = [];
  // Java is the judge of which options go together: a design that it rejects is drawn again.
  while (refusals.length < MAX_DESIGNS) {
    const design = designTable(random, java, family, options);
    const history = new History(java, random, table, design, recipe.isLarge ? LARGE : SMALL);
    try {
      await history.create();
    } catch (error) {
      if (!(error instanceof JavaError)) throw error;
      refusals.push(`create: ${error.message}`);
      continue;
    }
    await history.write();
    const examiner = new Examiner(reader, table, design.tableOptions, java);
    await askQuestions(random, history, examiner);
    await askForPairs(random, history, examiner);
    await askSystemTables(random, history, examiner);
    return { cases: examiner.cases, refusals: [...refusals, ...history.refusals] };
  }
  throw new Error(`Java rejects every design of ${table}: ${refusals.at(-1)}`);
}
