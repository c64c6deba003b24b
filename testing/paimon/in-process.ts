// trawl's answer to a case, from the planner and the connector in this process: thousands of scans take seconds.

import { paimon } from "../../connectors/paimon/index.ts";
import { planScan, planScanRest, selectionOf } from "../../connectors/planning.ts";
import { encodeSchema, messagePrefix } from "../../shared/columns/ipc/messages.ts";
import type { PlanPage, ScanPlan } from "../../shared/jobs/plan.ts";
import { type JobSpec, outputFields } from "../../shared/jobs/spec.ts";
import { RowFilter } from "../../shared/predicate/filter.ts";
import { messageOf, TrawlError } from "../../shared/runtime/errors.ts";
import { type Row, rowsOfBatch } from "../rows.ts";
import { optionsOf, sourceOf } from "./fixtures.ts";
import type { ReadCase, ResultRows } from "./script.ts";
import { spellRows } from "./spelling.ts";

const PARALLELISM = 4;
const { signal } = new AbortController();

export async function scanInProcess(
  warehouse: string,
  question: ReadCase,
  streams?: number,
): Promise<ResultRows | TrawlError> {
  try {
    const plan = await planOf(warehouse, question, streams);
    const { spec } = plan;
    const units = (await pagesResuming(plan)).flatMap((page) => page.units);
    const rows: Row[][] = [];
    for (const { unit } of units) rows.push(await readResuming(spec, unit));
    const schema = encodeSchema(outputFields(spec));
    const answer = spellRows(Buffer.concat([messagePrefix(schema), schema]), rows.flat().slice(0, question.limit));
    // Java knows the table by a relative path.
    return question.system === "files" ? JSON.parse(JSON.stringify(answer).replaceAll(`"${warehouse}/`, '"')) : answer;
  } catch (error) {
    return TrawlError.from(error);
  }
}

/** Where trawl refuses to give Java's short answer, the question with the option that the refusal names. */
export async function acceptingJava(warehouse: string, question: ReadCase): Promise<ReadCase> {
  if (!Object.keys(question.options).some((name) => name.startsWith("incremental-"))) return question;
  const refusal = await planOf(warehouse, question).then(() => "", messageOf);
  const advice = /-o (\S+)=(\S+) to accept Java's answer/.exec(refusal);
  return advice === null ? question : { ...question, options: { ...question.options, [advice[1]]: advice[2] } };
}

export function planOf(warehouse: string, question: ReadCase, streams?: number): Promise<ScanPlan> {
  const { where, limit, split, columns = [], auditLog = false } = question;
  const sources = [sourceOf(warehouse, question)];
  const splits = split === undefined ? [] : [Buffer.from(split, "base64")];
  const request = { sources, options: optionsOf(question), columns, where, limit, auditLog, splits };
  return planScan(request, { signal }, PARALLELISM, streams);
}

/** Plans each page anew from the stored cursor of the one before, as if the planner died after every page. */
export async function pagesResuming(plan: ScanPlan): Promise<PlanPage[]> {
  const stored = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value));
  const pages: PlanPage[] = [plan];
  for (let { rest } = plan; rest !== undefined; { rest } = pages[pages.length - 1]) {
    for await (const page of planScanRest(stored(plan.spec), stored(rest), signal)) {
      pages.push(page);
      break;
    }
  }
  return pages;
}

/** Stops after the first batch, the next two, the next three and so on, and each time starts anew from the cursor. */
export async function readResuming(spec: JobSpec, unit: unknown): Promise<Row[]> {
  const selection = selectionOf(spec);
  const filter = new RowFilter(selection.predicate, selection.fields);
  const rows: Row[] = [];
  let cursor: Uint8Array = new Uint8Array(0);
  for (let stride = 1, taken = 0; taken === stride - 1; stride++) {
    taken = 0;
    const task = { spec: spec.connectorSpec, unit, selection, cursor };
    for await (const { batch, next } of paimon.read(task, { options: spec.options, signal })) {
      const all = rowsOfBatch(selection.fields, batch);
      for (const row of filter.select(batch)) rows.push(all[row]);
      cursor = next;
      if (++taken === stride) break;
    }
  }
  return rows;
}
