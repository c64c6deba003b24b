import { loadFormat } from "../../../formats/registry.ts";
import { AS_STORED } from "../../../formats/writer-metadata.ts";
import { type DataType, TICKS_PER_SECOND } from "../../../shared/columns/types.ts";
import { type Scalar, scalarAt } from "../../../shared/columns/values/scalar.ts";
import { collect, mapAhead } from "../../../shared/runtime/concurrency.ts";
import { hasCode } from "../../../shared/runtime/errors.ts";
import { firstFailing } from "../../../shared/runtime/search.ts";
import type { LocatedFile } from "../metadata/data-file.ts";
import { dataFileFields, preferKeyColumn } from "../model/key-columns.ts";
import { compareKeys, encodeKey, type Key, keyTypes } from "../model/keys.ts";
import { keyFields, type TableSchema } from "../model/schema.ts";
import { arrangeSections, type Section } from "../model/sections.ts";
import { schemaOf } from "../model/spec.ts";
import { isSameAtomicType, toDataType } from "../model/types.ts";
import { allFiles, dataFormatOf } from "../model/unit.ts";
import { type BranchView, METADATA_READS } from "../table/branch-view.ts";
import { boundsOf, bytesOf, type Piece } from "./piece.ts";

/** Every range lists a file of each run. This many times the files is as large as a plan may get by that. */
const MAX_REPEATS = 8;
/** Each key that is read costs a request and the decoding of a page. */
const MAX_KEYS_READ = 1024;

/**
 * Cuts a section into key ranges, each with the files that reach into it. Any ascending keys give the right rows; good
 * ones give ranges of one size. It aims for `wanted` ranges from metadata alone, and reads keys to reach `needed`.
 */
export async function cutByKeys(piece: Piece, wanted: number, needed: number): Promise<Piece[]> {
  const { view } = piece.place;
  const files = allFiles(piece);
  const written = new Set(files.map((file) => schemaOf(view, file)));
  if (![...written].every((schema) => hasReadKeyTypes(view, schema))) return [piece];
  const [section] = arrangeSections(files, (file) => boundsOf(view, file));
  const affordable = Math.floor((MAX_REPEATS * files.length) / section.runs.length);
  const cuts = (await chooseCuts(view, section, Math.max(needed, Math.min(wanted, affordable)), needed))
    .filter((key) => compareKeys(key, section.min) > 0 && compareKeys(key, section.max) <= 0)
    .sort(compareKeys)
    .filter((key, i, keys) => i === 0 || compareKeys(keys[i - 1], key) < 0);
  if (cuts.length === 0) return [piece];
  const rangeOf = (key: Key): number => firstFailing(0, cuts.length, (i) => compareKeys(cuts[i], key) <= 0);
  const spread = (side: readonly LocatedFile[]): LocatedFile[][] => {
    const ranges = Array.from({ length: cuts.length + 1 }, (): LocatedFile[] => []);
    for (const file of side) {
      const { min, max } = boundsOf(view, file);
      for (const range of ranges.slice(rangeOf(min), rangeOf(max) + 1)) range.push(file);
    }
    return ranges;
  };
  const edges = [undefined, ...cuts.map((key) => encodeKey(key, view.schema)), undefined];
  const before = piece.before && spread(piece.before);
  return spread(piece.files).map((reaching, i) => ({
    place: piece.place,
    mode: piece.mode,
    files: reaching,
    before: before?.[i],
    keyRange: { from: edges[i], to: edges[i + 1] },
    bytes: Math.ceil(piece.bytes / (cuts.length + 1)),
  }));
}

function hasReadKeyTypes(view: BranchView, schema: TableSchema): boolean {
  return keyTypes(schema).every((type, i) => isSameAtomicType(type, keyTypes(view.schema)[i]));
}

/** The biggest run stands for the section's keys. */
async function chooseCuts(
  view: BranchView,
  section: Section<LocatedFile>,
  wanted: number,
  needed: number,
): Promise<Key[]> {
  const run = section.runs.reduce((biggest, other) => (bytesOf(other) > bytesOf(biggest) ? other : biggest));
  const even = run.length < needed ? evenCuts(section, needed) : undefined;
  if (even !== undefined) return even;
  if (run.length >= Math.min(needed, MAX_KEYS_READ)) {
    return positionsIn(run, Math.min(wanted, run.length)).map(({ index, row }) => {
      const nearest = row * 2 > run[index].rowCount ? Math.min(index + 1, run.length - 1) : index;
      return boundsOf(view, run[nearest]).min;
    });
  }
  const positions = positionsIn(run, Math.min(needed, MAX_KEYS_READ));
  const samples = mapAhead(run.entries(), METADATA_READS, async ([index, file]) => {
    const rows = positions.filter((position) => position.index === index).map(({ row }) => row);
    return rows.length === 0 ? [] : readKeys(view, file, rows);
  });
  return (await collect(samples)).flat();
}

/** The rows that divide a run into equal parts, each with the index of its file. */
function positionsIn(run: readonly LocatedFile[], parts: number): { index: number; row: number }[] {
  const step = run.reduce((rows, file) => rows + file.rowCount, 0) / parts;
  const positions: { index: number; row: number }[] = [];
  let start = 0;
  for (const [index, file] of run.entries()) {
    for (let part = positions.length + 1; part < parts && part * step < start + file.rowCount; part++) {
      positions.push({ index, row: Math.floor(part * step - start) });
    }
    start += file.rowCount;
  }
  return positions;
}

/** Whole numbers with few gaps are spread evenly enough, which saves reading any. */
function evenCuts({ min, max, runs }: Section<LocatedFile>, parts: number): Key[] | undefined {
  const [low, high] = [min[0], max[0]];
  if (min.length > 1 || typeof low !== "bigint" || typeof high !== "bigint") return undefined;
  if (high - low > 2 * runs.flat().reduce((rows, file) => rows + file.rowCount, 0)) return undefined;
  return Array.from({ length: parts - 1 }, (_, i) => [low + ((high - low + 1n) * BigInt(i + 1)) / BigInt(parts)]);
}

async function readKeys(view: BranchView, file: LocatedFile, rows: readonly number[]): Promise<Key[]> {
  const formatName = dataFormatOf(file.name);
  // Text cannot be read from its middle. The reader names an unknown format when it refuses it.
  if (formatName === undefined || formatName === "json" || formatName === "csv") return [];
  const schema = schemaOf(view, file);
  const types = keyTypes(schema).map(toDataType);
  const input = view.context.home.storage.open(file);
  try {
    // A key that is a little off only moves a cut, and the reader reports it.
    const ofTable = { onFarTimestamp: () => {} };
    const planned = dataFileFields(schema);
    const data = await (await loadFormat(formatName)).open(input, { options: AS_STORED, planned, ofTable });
    const columns = keyFields(schema).map((field) => preferKeyColumn(schema, field, data.fields).name);
    const keys: Key[] = [];
    for (const row of rows) {
      for await (const { batch } of data.read({ columns, from: { row }, endRow: row + 1 })) {
        keys.push(batch.columns.map((column, i) => asKeyPart(scalarAt(column, 0), column.type, types[i])));
      }
    }
    return keys;
  } catch (error) {
    // The section stays whole, and the fault is reported if the scan gets as far as that file.
    if (hasCode(error, "FILE_MISSING")) return [];
    throw error;
  } finally {
    input.close();
  }
}

/** Copies a value out of its batch. A file may keep a time in another unit than the table shows it in. */
function asKeyPart(value: Scalar, stored: DataType, wanted: DataType): Scalar {
  if (Array.isArray(value)) return structuredClone(value);
  if (value instanceof Uint8Array) return Buffer.from(value);
  if (typeof value !== "bigint" || !("unit" in stored && "unit" in wanted)) return value;
  return (value * TICKS_PER_SECOND[wanted.unit]) / TICKS_PER_SECOND[stored.unit];
}
