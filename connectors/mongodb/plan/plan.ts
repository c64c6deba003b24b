import { combine } from "../../../shared/predicate/rewrite.ts";
import type { Plan, PlanHints, Selection } from "../../source.ts";
import { refuseMisleadingTests } from "../misleading-tests.ts";
import type { MongoSpec, MongoUnit } from "../spec.ts";
import { planByIndex } from "./by-index.ts";
import { planByRanges } from "./by-ranges.ts";
import { commonSpec, type Opened, type Planning } from "./opened.ts";
import { sampleBound } from "./top-bound.ts";

export async function planRead(
  opened: Opened,
  selection: Selection,
  hints: PlanHints,
): Promise<Plan<MongoSpec, MongoUnit>> {
  refuseMisleadingTests(selection.predicate, selection.fields);
  const planning = { ...opened, ...(await commonSpec(opened)), size: await opened.survey.size(), selection, hints };
  const {
    spec,
    units,
    version,
    counts,
    bound,
    warnings = [],
  } = (await planByIndex(planning)) ?? (await planUnindexed(planning));
  return {
    spec,
    units,
    version,
    bound,
    counts: { "estimated documents": planning.size.documents, "filters pushed": spec.filter ? 1 : 0, ...counts },
    warnings: [...opened.schema.warnings, ...warnings],
  };
}

/** Where no index serves the filter. */
async function planUnindexed(planning: Planning): Promise<Plan<MongoSpec, MongoUnit>> {
  const bound = await sampleBound(planning);
  if (bound === undefined) return planByRanges(planning);
  const { selection } = planning;
  const predicate = combine("and", [selection.predicate, bound.predicate]);
  const indexed = await planByIndex({ ...planning, selection: { ...selection, predicate } });
  // Without a snapshot, an index can miss a document that moves within it.
  const isStill = indexed?.spec.snapshot !== undefined && !indexed.spec.outlastsSnapshot;
  return { ...(isStill ? indexed : await planByRanges(planning, bound)), bound: bound.text };
}
