import type { Plan, PlanHints, Selection } from "../../source.ts";
import { refuseMisleadingTests } from "../misleading-tests.ts";
import type { MongoSpec, MongoUnit } from "../spec.ts";
import { planByIndex } from "./by-index.ts";
import { planByRanges } from "./by-ranges.ts";
import { commonSpec, type Opened } from "./opened.ts";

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
    warnings = [],
  } = (await planByIndex(planning)) ?? (await planByRanges(planning));
  return {
    spec,
    units,
    version,
    counts: { "estimated documents": planning.size.documents, "filters pushed": spec.filter ? 1 : 0, ...counts },
    warnings: [...opened.schema.warnings, ...warnings],
  };
}
