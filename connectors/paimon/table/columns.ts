import type { Field } from "../../../shared/columns/types.ts";
import { notSupported } from "../../../shared/runtime/errors.ts";
import { isEnabled } from "../model/stored-options.ts";
import { ROW_ID, ROW_KIND, SEQUENCE_NUMBER, SNAPSHOT_ID } from "../model/system-fields.ts";
import { toField } from "../model/types.ts";
import type { BranchView } from "./branch-view.ts";

export interface Columns {
  readonly fields: readonly Field[];
  readonly hiddenFields: readonly Field[];
}

/** The output schema, from the first of the branches that are read. */
export function columnsOf(views: readonly BranchView[], auditLog: boolean): Columns {
  const [{ schema, options, branch }] = views;
  const tracksRows = (view: BranchView): boolean => isEnabled(view.options, "row-tracking.enabled");
  const numbersRows = views.every((view) => view.keyed || tracksRows(view));
  const leading = auditLog ? [ROW_KIND] : [];
  if (auditLog && numbersRows && isEnabled(options, "table-read.sequence-number.enabled"))
    leading.push(SEQUENCE_NUMBER);
  if (auditLog && schema.fields.some(({ name }) => name === ROW_KIND.name)) {
    throw notSupported(`${branch} has a column named rowkind, which its audit log would have twice.`);
  }
  const own = schema.fields.map((field, i) => ({
    ...toField(field),
    // A retraction may carry no more than its key.
    nullable:
      views.some((view) => view.schema.fields[i].type.nullable) ||
      (auditLog && views.some((view) => view.keyed && !view.schema.primaryKeys.includes(field.name))),
  }));
  const fields = [...leading.map(toField), ...own];
  const hidden = [SNAPSHOT_ID, ...(numbersRows ? [SEQUENCE_NUMBER] : []), ...(views.every(tracksRows) ? [ROW_ID] : [])];
  return { fields, hiddenFields: hidden.filter(({ name }) => !fields.some((it) => it.name === name)).map(toField) };
}

/** The keys and stored options, for `trawl schema`. A name or a value that is not plain is quoted as JSON. */
export function factsOf({ schema: { primaryKeys, partitionKeys, options } }: BranchView): string[] {
  const shown = (text: string): string =>
    /^[^\s\p{C}"]+$/u.test(text) ? text : JSON.stringify(text).replace(/[\p{C}\u2028\u2029]/gu, "?");
  const keys = Object.entries({ "primary key": primaryKeys, "partitioned by": partitionKeys });
  return [
    ...keys.flatMap(([what, names]) => (names.length === 0 ? [] : [`${what}: ${names.map(shown).join(", ")}`])),
    ...Object.keys(options)
      .sort()
      .map((name) => `option: ${shown(name)}=${shown(options[name])}`),
  ];
}
