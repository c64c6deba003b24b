import { firstFailing } from "../../../shared/runtime/search.ts";
import { compareKeys, type Key, type KeyBounds } from "./keys.ts";

/** Files whose keys overlap, directly or through others. No key of a section is in any other. */
export interface Section<File> extends KeyBounds {
  /** As few as possible. The files of a run are in key order and share no key. */
  readonly runs: readonly (readonly File[])[];
}

/** Arranges the files of one bucket into sections, in key order. */
export function arrangeSections<File>(files: readonly File[], boundsOf: (file: File) => KeyBounds): Section<File>[] {
  const sorted = files
    .map((file) => ({ file, bounds: boundsOf(file) }))
    .sort((a, b) => compareKeys(a.bounds.min, b.bounds.min) || compareKeys(a.bounds.max, b.bounds.max));
  const sections: { min: Key; max: Key; runs: File[][] }[] = [];
  /** The runs of the last section, the one that ends first in front. */
  let open: { end: Key; files: File[] }[] = [];
  for (const { file, bounds } of sorted) {
    let section = sections.at(-1);
    if (section === undefined || compareKeys(bounds.min, section.max) > 0) {
      section = { min: bounds.min, max: bounds.max, runs: [] };
      sections.push(section);
      open = [];
    }
    if (compareKeys(bounds.max, section.max) > 0) section.max = bounds.max;
    const follows = open.length > 0 && compareKeys(bounds.min, open[0].end) > 0;
    const run = (follows ? open.shift()?.files : undefined) ?? [];
    if (run.push(file) === 1) section.runs.push(run);
    const place = firstFailing(0, open.length, (i) => compareKeys(open[i].end, bounds.max) <= 0);
    open.splice(place, 0, { end: bounds.max, files: run });
  }
  return sections;
}

/** Groups the files of a data-evolution table whose row ids overlap, in row id order. Every file needs a first id. */
export function groupByRowIds<File extends { readonly firstRowId?: string; readonly rowCount: number }>(
  files: readonly File[],
): File[][] {
  const sorted = files
    .map((file) => ({ file, start: BigInt(file.firstRowId ?? 0) }))
    .sort((a, b) => Number(a.start - b.start));
  const groups: File[][] = [];
  let end = 0n;
  for (const { file, start } of sorted) {
    if (groups.length === 0 || start >= end) groups.push([]);
    groups[groups.length - 1].push(file);
    if (start + BigInt(file.rowCount) > end) end = start + BigInt(file.rowCount);
  }
  return groups;
}

/** How many rows one result of `groupByRowIds` holds, the deleted ones included. */
export function rowsInGroup(group: readonly { readonly firstRowId?: string; readonly rowCount: number }[]): number {
  const origin = BigInt(group[0].firstRowId ?? 0);
  return group.reduce((most, file) => Math.max(most, Number(BigInt(file.firstRowId ?? 0) - origin) + file.rowCount), 0);
}
