import { BatchBuilder, type ColumnBuilder } from "../../../shared/columns/builder.ts";
import { type Batch, bufferOf } from "../../../shared/columns/column.ts";
import { formatTyped } from "../../../shared/columns/schema/format-type.ts";
import { childFields, type Field } from "../../../shared/columns/types.ts";
import { limitExceeded, schemaMismatch, type TrawlError } from "../../../shared/runtime/errors.ts";
import { kindOf, originOf, pathOf } from "../schema/mapping.ts";
import { Coverage } from "./coverage.ts";
import { type Bson, nameBytes, TAG, typeNameOf } from "./layout.ts";
import { checkSize, PastLimit, SURELY_SMALL_BYTES } from "./limits.ts";
import { BsonValueReader, DocumentReader, Workspace } from "./value-reader.ts";

const NO_PLACES: readonly Coverage[] = [];
const ID = nameBytes("_id");
const MAX_ID_CHARACTERS = 200;

/** The workspace says what did not fit, and whoever catches this knows the document. */
class Misfit extends Error {}

interface Decoding {
  /** For messages. */
  readonly namespace: string;
  /** Every column, read or not: `$REST` is what they all leave out. */
  readonly schema: readonly Field[];
  readonly mismatch: "error" | "null";
}

/** Turns documents into rows of some of a schema's columns. */
export class DocumentDecoder {
  private readonly rows: BatchBuilder;
  private readonly workspace = new Workspace();
  private readonly ofFields: DocumentReader;
  private readonly ofRoot: BsonValueReader[];
  private readonly ofRest: BsonValueReader[];
  private readonly coverage: Coverage;
  private readonly onlyCopies: boolean;
  /** Whether the readers meet every field that belongs in `$REST`, which spares most rows a second pass. */
  private readonly readersSeeRest: boolean;
  /** By column, since the last reset. */
  private readonly nulledCounts = new Map<Field, number>();

  constructor(
    private readonly fields: readonly Field[],
    private readonly decoding: Decoding,
  ) {
    const hasRest = fields.some((field) => originOf(field) === "$REST");
    // `$REST` gets the values that do not fit, so columns that nobody asked for have to be tried too.
    const tried = hasRest && decoding.mismatch === "null" ? decoding.schema : [];
    const asked = new Set(fields.map(({ name }) => name));
    const decoded = [...fields, ...tried.filter((field) => originOf(field) === "field" && !asked.has(field.name))];
    this.rows = new BatchBuilder(decoded);
    const from = (origin: string): Field[] => decoded.filter((field) => originOf(field) === origin);
    const builders = new Map(decoded.map((field, i) => [field, this.rows.columns[i]]));
    const builderOf = (field: Field): ColumnBuilder => builders.get(field) as ColumnBuilder;
    const readerOf = (field: Field): BsonValueReader =>
      new BsonValueReader(field, builderOf(field), field.name, this.workspace);
    const mapped = from("field");
    this.ofFields = new DocumentReader(mapped, mapped.map(builderOf), "", this.workspace, decoding.mismatch === "null");
    this.ofRoot = from("$ROOT").map(readerOf);
    this.ofRest = from("$REST").map(readerOf);
    this.coverage = Coverage.of(hasRest ? decoding.schema : []);
    this.readersSeeRest = mapped.every(hasOnlySingleSteps);
    this.onlyCopies = fields.every((field) => kindOf(field) === "bson");
  }

  get rowCount(): number {
    return this.rows.rowCount;
  }

  byteSize(): number {
    return this.rows.byteSize();
  }

  append(bson: Bson, document: number): void {
    const row = this.rows.rowCount++;
    try {
      if (bson.int32(document) > SURELY_SMALL_BYTES && !this.onlyCopies) checkSize(bson, document);
      if (!this.ofFields.read(bson, document, row)) throw new Misfit();
      for (const reader of this.ofRoot) if (!reader.readField(bson, TAG.object, document)) this.giveUp(reader, row);
      if (this.ofRest.length > 0) this.appendRest(bson, document, row);
      if (this.workspace.nulled.size > 0) this.countNulled();
    } catch (error) {
      if (error instanceof Misfit) throw this.mismatchError(this.describe(bson, document));
      if (!(error instanceof PastLimit)) throw error;
      const remedy = "Its bytes can be read with -o mongodb.schema-mode=document --columns bson.";
      throw limitExceeded(
        `In ${this.decoding.namespace}, ${this.describe(bson, document)} ${error.message}. ${remedy}`,
      );
    }
  }

  /** Valid until the decoder next changes. */
  finish(): Batch {
    const { rowCount, columns } = this.rows.finish();
    return { rowCount, columns: columns.slice(0, this.fields.length) };
  }

  /** By column, how many values of the batch were read as NULL because they did not fit. Undefined for none. */
  nulled(): Record<string, number> | undefined {
    const counts = [...this.nulledCounts].filter(([field]) => this.fields.includes(field));
    return counts.length === 0 ? undefined : Object.fromEntries(counts.map(([{ name }, count]) => [name, count]));
  }

  reset(): void {
    this.rows.reset();
    this.nulledCounts.clear();
  }

  private appendRest(bson: Bson, document: number, row: number): void {
    const { json, nulled, hasUnread } = this.workspace;
    this.workspace.hasUnread = false;
    if (this.readersSeeRest && !hasUnread && nulled.size === 0) {
      for (const { builder } of this.ofRest) builder.appendNull();
      return;
    }
    const places = nulled.size === 0 ? NO_PLACES : this.placesOfNulled(bson, document);
    for (const place of places) place.isNulled = true;
    const isValid = json.writeRest(bson, document, this.coverage);
    for (const place of places) place.isNulled = false;
    for (const reader of this.ofRest) if (!reader.takeJson(isValid)) this.giveUp(reader, row);
  }

  /** Leaves out text that is not UTF-8: JSON cannot hold it, and it would take all of `$REST` with it. */
  private placesOfNulled(bson: Bson, document: number): Coverage[] {
    const { json, nulled } = this.workspace;
    return [...nulled]
      .filter((field) => originOf(field) === "field")
      .map((field) => this.coverage.locate(field, bson, document))
      .filter(({ tag, at }) => json.write(bson, tag, at))
      .map(({ place }) => place);
  }

  private countNulled(): void {
    const { nulled } = this.workspace;
    for (const field of nulled) this.nulledCounts.set(field, (this.nulledCounts.get(field) ?? 0) + 1);
    nulled.clear();
  }

  private giveUp(reader: BsonValueReader, row: number): void {
    if (this.decoding.mismatch === "error") throw new Misfit();
    reader.giveUp(row);
  }

  private describe(bson: Bson, document: number): string {
    const element = bson.find(document, ID);
    if (element < 0) return "a document";
    const { json } = this.workspace;
    try {
      if (!json.write(bson, bson.bytes[element], bson.valueStart(element))) return "a document whose _id is not UTF-8";
    } catch (error) {
      if (error instanceof PastLimit) return "a document with a deeply nested _id";
      throw error;
    }
    const text = bufferOf(json.sink.bytes).toString("utf8", 0, json.sink.length);
    const short = text.length > MAX_ID_CHARACTERS ? `${text.slice(0, MAX_ID_CHARACTERS)}...` : text;
    return `the document with _id ${short.replace(/^\{"\$number(?:Int|Long)":"(.*)"\}$/, "$1")}`;
  }

  private mismatchError(document: string): TrawlError {
    const { reader, tag, finding } = this.workspace.mismatch;
    const { place, field, kind } = reader as BsonValueReader;
    const wider = kind === "integer" && tag === TAG.double ? "DOUBLE takes fractions too" : "JSON takes any";
    const ofId = "A follower with that key must then start afresh, with an empty target and a new --state.";
    const rest = place === "_id" ? `. ${ofId}` : ", or read such values as NULL with -o mongodb.mismatch=null.";
    return schemaMismatch(
      `Field "${place}" of ${this.decoding.namespace} is read as ${formatTyped(field)}, but ${document} has ` +
        `${finding ?? `BSON type ${typeNameOf(tag)}`} there. Give it another type in mongodb.schema (${wider})${rest}`,
    );
  }
}

/** A reader jumps along a longer path, and does not see the fields beside it. */
function hasOnlySingleSteps(field: Field): boolean {
  return pathOf(field).length === 1 && childFields(field.type).every(hasOnlySingleSteps);
}
