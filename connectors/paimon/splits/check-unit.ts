import type { Field } from "../../../shared/columns/types.ts";
import { bindWhere } from "../../../shared/predicate/bind.ts";
import { invalidRequest, notSupported, TrawlError } from "../../../shared/runtime/errors.ts";
import { POSTPONE_BUCKET } from "../metadata/locations.ts";
import { encodeRow } from "../model/binary-row-writer.ts";
import { compareKeys, decodeKeyRange, keyBoundsOf } from "../model/keys.ts";
import { partitionValues } from "../model/partition.ts";
import { partitionFields } from "../model/schema.ts";
import { groupByRowIds, rowsInGroup } from "../model/sections.ts";
import { ROW_KIND } from "../model/system-fields.ts";
import { toField } from "../model/types.ts";
import { allFiles, type PaimonUnit, type ReadMode } from "../model/unit.ts";
import { filterHash } from "../model/unit-filter.ts";
import { checkRowIds } from "../plan/bucket-pieces.ts";
import { checkDiffable } from "../plan/diff.ts";
import type { BranchView } from "../table/branch-view.ts";
import type { Columns } from "../table/columns.ts";
import { wantsPairs } from "../table/interval.ts";

/** A unit from outside, with the branch that it is read by. */
export interface Imported {
  /** Starts a sentence. */
  readonly origin: string;
  readonly view: BranchView;
  readonly unit: PaimonUnit;
}

const TWO_SIDED: readonly ReadMode[] = ["diff", "pairs", "net", "overwrite"];

/** Types whose values every writer spells alike in a folder's name. */
const PLAINLY_SPELLED = ["TINYINT", "SMALLINT", "INT", "BIGINT", "VARCHAR"];

export function invalidSplit(origin: string, fault: string): TrawlError {
  return invalidRequest(`${origin} ${fault}.`);
}

/** Checks that one unit agrees with itself and with its table. The schemas of its files must be loaded. */
export function checkUnit(imported: Imported): void {
  checkMode(imported);
  checkRanges(imported);
  checkPlace(imported);
}

function checkMode({ origin, view, unit }: Imported): void {
  const { mode } = unit;
  if (mode === "diff" || mode === "pairs") checkDiffable(view, mode === "pairs");
  if (mode !== "pairs" && wantsPairs(view.context.requestOptions)) {
    throw notSupported(
      `${origin} cannot be read with incremental-diff=pairs, which needs both whole states. Java leaves the files ` +
        "that they share out of its splits. Plan with trawl plan -o incremental-diff=pairs.",
    );
  }
  const fits = view.evolvesData
    ? mode === "evolution"
    : view.keyed
      ? mode !== "evolution"
      : mode === "raw" || mode === "stream";
  if (!fits) throw invalidSplit(origin, `is to be read as ${mode}, which does not fit ${view.branch}`);
  if (TWO_SIDED.includes(mode) !== (unit.before !== undefined)) {
    throw invalidSplit(origin, `is to be read as ${mode}, but has ${unit.before ? "" : "no "}before files`);
  }
  if (unit.bucket === POSTPONE_BUCKET && mode !== "stream") {
    throw notSupported(`${origin} is of the postpone bucket, whose rows are not in any state yet.`);
  }
  if (mode === "evolution") checkRowIds(unit.files);
}

function checkRanges({ origin, view, unit }: Imported): void {
  const { mode, files, rowRange, keyRange } = unit;
  if (rowRange !== undefined) {
    const groups = mode === "evolution" ? groupByRowIds(files) : files.map((file) => [file]);
    const cuttable = ["raw", "stream", "evolution"].includes(mode) && groups.length === 1;
    if (!cuttable || rowRange.start >= rowRange.end || rowRange.end > rowsInGroup(groups[0])) {
      throw invalidSplit(
        origin,
        "has a rowRange that is not some rows of one raw or stream file, or of one group of slices",
      );
    }
  }
  if (keyRange !== undefined) {
    const { from, to } = decodeKeyRange(keyRange, view.schema);
    if (!["merge", "diff", "pairs", "net"].includes(mode) || (from && to && compareKeys(from, to) >= 0)) {
      throw invalidSplit(origin, "has a keyRange that is not some keys of a merge or a diff");
    }
  }
  if (!view.keyed || mode === "stream") return;
  for (const file of allFiles(unit)) {
    const { min, max } = keyBoundsOf(view, file);
    if (compareKeys(min, max) > 0) throw invalidSplit(origin, `gives ${file.uri} a first key above its last`);
  }
}

/** Partition values come from the unit and not from its files, so a file of another partition would give wrong rows. */
function checkPlace({ origin, view, unit }: Imported): void {
  const types = partitionFields(view.schema).map(({ type }) => type);
  if (Object.keys(unit.partition).length !== types.length) {
    throw invalidSplit(origin, `does not have the partition columns of ${view.branch}`);
  }
  const row = encodeRow(partitionValues(view.schema, unit), types).toString("base64");
  const names = view.locations.bucketFolder(view.locations.partition(row), unit.bucket).split("/");
  const certain = types.every(({ root }) => PLAINLY_SPELLED.includes(root)) ? types.length + 1 : 1;
  const folder = `/${names.slice(-certain).join("/")}/`;
  const stray = allFiles(unit).find(({ uri }) => !uri.includes(folder));
  if (stray !== undefined) throw invalidSplit(origin, `is of ${folder.slice(1, -1)}, but has the file ${stray.uri}`);
}

/**
 * Checks the filters of imported units against the table and the request. Gives the columns that workers bind them
 * to, or undefined if the request's own filter already does their work.
 */
export function checkLineFilters(
  imports: readonly Imported[],
  { fields, hiddenFields }: Columns,
  where: string | undefined,
): Field[] | undefined {
  const known: Field[] = [...fields, ...hiddenFields];
  // The plan may have been an audit read.
  if (!known.some(({ name }) => name === ROW_KIND.name)) known.push(toField(ROW_KIND));
  const repeated = where === undefined ? undefined : filterHash(where);
  const others = new Set<string>();
  for (const { origin, unit } of imports) {
    if (unit.whereSha256 !== undefined && unit.whereSha256 !== repeated) {
      const advice = "Give the same --where as to trawl plan, letter for letter";
      throw invalidSplit(origin, `was planned with a filter that is too long for it to carry. ${advice}`);
    }
    if (unit.where === undefined || unit.where === where || others.has(unit.where)) continue;
    others.add(unit.where);
    try {
      bindWhere(unit.where, known);
    } catch (error) {
      if (!(error instanceof TrawlError)) throw error;
      throw invalidRequest(`${origin} has a filter that does not fit the table. ${error.message}`);
    }
  }
  return others.size === 0 ? undefined : known;
}
