import type { Field } from "../../shared/columns/types.ts";
import { ALWAYS, type Predicate } from "../../shared/predicate/predicate.ts";
import { TrawlError } from "../../shared/runtime/errors.ts";
import type { InputFile } from "../../shared/storage/storage.ts";
import { type Band, bandsOf, type ReadBand, readInBands } from "../column-bands.ts";
import { unsupported } from "../file-fault.ts";
import type { ByteRange, FieldPath, Format, FormatBatch, FormatFile, ReadRequest } from "../format.ts";
import { addSpan, hullOf, type RowSpan } from "../row-spans.ts";
import { WRITER_METADATA } from "../writer-metadata.ts";
import { blame } from "./blame.ts";
import { hullOfMatches, readFiltered, whileSelective } from "./filtering/read-filtered.ts";
import { stagesOf } from "./filtering/stages.ts";
import { type Chunk, chunkOf, type Footer, type RowGroup, readFooter } from "./footer.ts";
import { TIMEDELTA_UNIT } from "./hints/sources.ts";
import { INT96_UNIT } from "./int96.ts";
import { RunReader } from "./leaf-reader.ts";
import { heldByCursor } from "./page-cursor.ts";
import { PageSupply } from "./page-supply.ts";
import { RowReader } from "./row-reader.ts";
import type { Leaf, SchemaNode } from "./schema.ts";
import { findWantedRows, groupMightMatch, type WantedGroup } from "./skipping/wanted-rows.ts";

export const parquet: Format = {
  optionNames: [WRITER_METADATA, TIMEDELTA_UNIT, INT96_UNIT],
  async open(file, how) {
    try {
      return new ParquetFile(file, await readFooter(file, how));
    } catch (thrown) {
      throw blame(thrown, file.uri);
    }
  },
};

/** Undefined unless the columns are too wide to read side by side. */
function bandsIn({ chunks }: WantedGroup, columns: readonly SchemaNode[]): Band[] | undefined {
  return bandsOf(columns, ({ leaves }) => leaves.map((leaf) => heldByCursor(chunks.get(leaf) as Chunk)));
}

class ParquetFile implements FormatFile {
  readonly fields: readonly Field[];
  readonly farTimestamps: readonly FieldPath[];
  /** Null for a name that several columns have. */
  private readonly byName = new Map<string, SchemaNode | null>();

  constructor(
    private readonly file: InputFile,
    private readonly footer: Footer,
  ) {
    this.farTimestamps = footer.farTimestamps;
    this.fields = footer.schema.columns.map((column) => column.field);
    for (const column of footer.schema.columns) {
      this.byName.set(column.field.name, this.byName.has(column.field.name) ? null : column);
    }
  }

  async split(targetBytes: number, predicate: Predicate): Promise<ByteRange[]> {
    const { rowGroups, dataEnd } = this.footer;
    const ranges: { start: number; end: number }[] = [];
    for (const [i, group] of rowGroups.entries()) {
      if (!this.blaming(() => groupMightMatch(this.footer, group, predicate))) continue;
      const start = group.position;
      const end = rowGroups[i + 1]?.position ?? Math.max(dataEnd, start + 1);
      const last = ranges.at(-1);
      // A group joins the range before it if that brings the range nearer to the target.
      if (last?.end === start && (start + end) / 2 - last.start < targetBytes) last.end = end;
      else ranges.push({ start, end });
    }
    return ranges;
  }

  countRows(range?: ByteRange): number {
    return this.groupsIn(range).reduce((rows, group) => rows + group.rowCount, 0);
  }

  async *read(request: ReadRequest): AsyncGenerator<FormatBatch> {
    const { footer, file } = this;
    const columns = request.columns.map((name) => this.column(name));
    const chunksOf = (group: RowGroup): Map<Leaf, Chunk> => this.chunksOf(group, columns);
    const groups = await findWantedRows(footer, this.groupsIn(request.range), request, chunksOf).catch((thrown) => {
      throw blame(thrown, file.uri);
    });
    if (groups.length === 0) return;
    const stages = request.dropsRows ? stagesOf(request.predicate ?? ALWAYS, columns) : [];
    const readNarrow = (narrow: readonly WantedGroup[]): AsyncGenerator<FormatBatch> =>
      stages.length > 0 ? readFiltered(footer, narrow, columns, stages) : this.readSideBySide(columns, narrow);
    const bandsOfGroups = groups.map((group) => bandsIn(group, columns));
    if (bandsOfGroups.every((bands) => bands === undefined)) {
      if (stages.length === 0) return yield* readNarrow(groups);
      const from = yield* whileSelective(readNarrow(groups));
      if (from !== undefined) yield* this.read({ ...request, from, dropsRows: false });
      return;
    }
    const tested = stages.flatMap((stage) => stage.columns);
    for (const [i, group] of groups.entries()) {
      const bands = bandsOfGroups[i];
      if (bands === undefined) yield* readNarrow([group]);
      else {
        const isTestedFirst = stages.length > 0 && bandsIn(group, tested) === undefined;
        const rows = isTestedFirst ? await hullOfMatches(footer, group, stages) : hullOf(group.spans);
        if (rows !== undefined) yield* this.readWide(columns, bands, group, rows);
      }
    }
  }

  /** Reads all rows from the first to the last that is wanted of each group. */
  private async *readSideBySide(
    columns: readonly SchemaNode[],
    wanted: readonly WantedGroup[],
  ): AsyncGenerator<FormatBatch> {
    const { file, footer } = this;
    const groups = wanted.map((group) => ({ ...group, spans: [hullOf(group.spans)] }));
    const stretches: RowSpan[] = [];
    for (const { spans } of groups) addSpan(stretches, spans[0].start, spans[0].end);
    const leaves = [...new Set(columns)].flatMap((column) => column.leaves);
    const supply = new PageSupply(footer, leaves, groups);
    let reader: RowReader<RunReader> | undefined;
    try {
      await supply.planRest(0);
      for (const { start, end } of stretches) {
        reader?.close();
        reader = new RowReader(file.uri, columns, groups[0].chunks, (...leaf) => new RunReader(...leaf, supply));
        await reader.prepareEach((leaf) => leaf.startAt(start));
        for (let row = start; row < end; ) {
          const batch = await reader.next(end - row);
          yield { batch, firstRow: row, next: { row: row + batch.rowCount } };
          row += batch.rowCount;
        }
      }
    } catch (thrown) {
      throw blame(thrown, file.uri);
    } finally {
      reader?.close();
      supply.close();
    }
  }

  /** For a row group that is too wide to read side by side. */
  private async *readWide(
    columns: readonly SchemaNode[],
    bands: readonly Band[],
    group: WantedGroup,
    wanted: RowSpan,
  ): AsyncGenerator<FormatBatch> {
    const readBand: ReadBand = (band, start, end) =>
      this.readSideBySide(columns.slice(band.start, band.end), [{ ...group, spans: [{ start, end }] }]);
    const fields = columns.map(({ field }) => field);
    for await (const rows of readInBands(fields, bands, readBand, wanted)) {
      yield { ...rows, next: { row: rows.firstRow + rows.batch.rowCount } };
    }
  }

  private groupsIn(range: ByteRange | undefined): readonly RowGroup[] {
    const { rowGroups } = this.footer;
    return range === undefined
      ? rowGroups
      : rowGroups.filter(({ position }) => position >= range.start && position < range.end);
  }

  private column(name: string): SchemaNode {
    const { uri } = this.file;
    const column = this.byName.get(name);
    if (column === undefined) throw new TrawlError("UNKNOWN_COLUMN", `${uri} has no column "${name}".`);
    if (column === null) throw blame(unsupported("a name that several columns have"), uri, name);
    for (const { unknown, path } of column.leaves) {
      if (unknown !== undefined) throw blame(unsupported(unknown), uri, path);
    }
    return column;
  }

  private chunksOf(group: RowGroup, columns: readonly SchemaNode[]): Map<Leaf, Chunk> {
    const leaves = columns.flatMap((column) => column.leaves);
    return new Map(leaves.map((leaf) => [leaf, this.blaming(() => chunkOf(this.footer, group, leaf), leaf.path)]));
  }

  private blaming<Result>(work: () => Result, column?: string): Result {
    try {
      return work();
    } catch (thrown) {
      throw blame(thrown, this.file.uri, column);
    }
  }
}
