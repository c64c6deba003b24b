// What a table's options say about merging.

import { corruptData, notSupported } from "../../../../shared/runtime/errors.ts";
import type { BranchSpec } from "../../model/spec.ts";
import { isEnabled, listOption, splitNames, storedChoice } from "../../model/stored-options.ts";
import type { PaimonField } from "../../model/types.ts";

/** Columns of a partial-update table that change only when their sequence columns do not go back. */
export interface SequenceGroup {
  readonly sequence: readonly PaimonField[];
  readonly members: readonly PaimonField[];
  /** Whether a `-D` that this group accepts deletes the whole row. */
  readonly removesRow: boolean;
}

export function engineName({ options }: BranchSpec): string {
  return storedChoice(options, "merge-engine", "deduplicate");
}

export function ignoresDeletes({ options }: Pick<BranchSpec, "options">): boolean {
  const names = ["", "first-row.", "deduplicate.", "partial-update."].map((prefix) => `${prefix}ignore-delete`);
  return isEnabled(options, names.find((name) => name in options) ?? names[0]);
}

/** Whether compaction looks up older versions and folds them in. First-row tables do, but need no care for it. */
export function isLookupTable(branch: BranchSpec): boolean {
  const { options } = branch;
  const looksUp =
    storedChoice(options, "changelog-producer", "none") === "lookup" ||
    isEnabled(options, "deletion-vectors.enabled") ||
    isEnabled(options, "force-lookup");
  return looksUp && engineName(branch) !== "first-row";
}

export function sequenceFields(branch: BranchSpec): PaimonField[] {
  return fieldsOf(branch, "sequence.field", listOption(branch.options, "sequence.field"));
}

export function sequenceGroups(branch: BranchSpec): SequenceGroup[] {
  if (engineName(branch) !== "partial-update") return [];
  const { options } = branch;
  const removing = listOption(options, "partial-update.remove-record-on-sequence-group");
  const groups = Object.keys(options).flatMap((option) => {
    const names = splitNames(/^fields\.(.+)\.sequence-group$/s.exec(option)?.[1] ?? "");
    if (names.length === 0) return [];
    const sequence = fieldsOf(branch, option, names);
    const members = fieldsOf(branch, option, listOption(options, option)).filter((field) => !sequence.includes(field));
    return [{ sequence, members, removesRow: names.some((name) => removing.includes(name)) }];
  });
  const shared = groups
    .flatMap(({ sequence, members }) => [...sequence, ...members])
    .find((field, i, all) => all.indexOf(field) < i);
  if (shared !== undefined) {
    throw notSupported(`The column ${shared.name} is in two sequence groups, which trawl cannot merge.`);
  }
  return groups;
}

/** The aggregate function that the options give a column, if any. */
export function functionName({ options }: BranchSpec, field: PaimonField): string | undefined {
  return options[`fields.${field.name}.aggregate-function`] ?? options["fields.default-aggregate-function"];
}

function fieldsOf({ schema }: BranchSpec, option: string, names: readonly string[]): PaimonField[] {
  return names.map((name) => {
    const field = schema.fields.find((candidate) => candidate.name === name);
    if (field !== undefined) return field;
    throw corruptData(`The table's option ${option} names ${name}, which is not one of its columns.`);
  });
}
