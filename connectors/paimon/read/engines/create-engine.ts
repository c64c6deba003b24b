import { notSupported } from "../../../../shared/runtime/errors.ts";
import { keyFields } from "../../model/schema.ts";
import type { BranchSpec } from "../../model/spec.ts";
import { SEQUENCE_NUMBER, VALUE_KIND } from "../../model/system-fields.ts";
import type { PaimonField } from "../../model/types.ts";
import { indexOfField, withFields } from "../scan.ts";
import { aggregation } from "./aggregation.ts";
import { deduplicate, firstRow } from "./choose.ts";
import type { MergeEngine } from "./engine.ts";
import { partialUpdate } from "./partial-update.ts";
import { engineName, sequenceFields, sequenceGroups } from "./rules.ts";

const ENGINES = new Map([
  ["deduplicate", deduplicate],
  ["first-row", firstRow],
  ["partial-update", partialUpdate],
  ["aggregation", aggregation],
]);

/** `wanted`, and after them the other fields that merging them takes. */
export function mergeFields(branch: BranchSpec, wanted: readonly PaimonField[]): PaimonField[] {
  const fields = withFields(wanted, [
    ...keyFields(branch.schema),
    SEQUENCE_NUMBER,
    VALUE_KIND,
    ...sequenceFields(branch),
  ]);
  const groups = sequenceGroups(branch).filter(
    ({ sequence, members, removesRow }) =>
      removesRow || [...sequence, ...members].some((field) => fields.includes(field)),
  );
  const groupSequences = groups.flatMap(({ sequence }) => sequence);
  return withFields(fields, groupSequences);
}

/** For each field, whether the merge does without comparing or combining its values row by row. */
export function carriedFields(branch: BranchSpec, fields: readonly PaimonField[]): boolean[] {
  const keepsWholeRows = ["deduplicate", "first-row"].includes(engineName(branch));
  const compared = [...keyFields(branch.schema), ...sequenceFields(branch), VALUE_KIND];
  return fields.map((field) => keepsWholeRows && indexOfField(compared, field) < 0);
}

/** For batches of a result of `mergeFields`. Refuses an engine or a function that it does not have. */
export function createEngine(branch: BranchSpec, fields: readonly PaimonField[]): MergeEngine {
  const create = ENGINES.get(engineName(branch));
  if (create !== undefined) return create(branch, fields);
  throw notSupported(`The table uses the merge engine "${engineName(branch)}", which trawl cannot read.`);
}
