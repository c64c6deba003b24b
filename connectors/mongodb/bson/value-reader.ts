// BSON values into Arrow buffers. One class serves every type, so that the hot calls see one object shape.
import { isUtf8 } from "node:buffer";
import type { ColumnBuilder } from "../../../shared/columns/builder.ts";
import { childFields, type Field, TICKS_PER_SECOND } from "../../../shared/columns/types.ts";
import { type ColumnKind, kindOf, NUMERIC_KINDS, pathOf } from "../schema/mapping.ts";
import { appendDecimal } from "./decimal.ts";
import { ExtendedJson } from "./extended-json.ts";
import { type Bson, nameBytes, SUBTYPE, TAG, typeNameOf } from "./layout.ts";
import { checkDecodedSize } from "./limits.ts";
import { NameIndex } from "./name-index.ts";
import { appendNumber } from "./numbers.ts";

const MS_PER_DAY = 86_400_000n;
/** Above this, one native copy beats a loop. */
const SHORT_STRING_BYTES = 200;
const ITEMS_A_CHECK = 4096;
const NOT_UTF8 = "text that is not UTF-8";

/** The last value that did not fit. It holds no data, since it ends up in messages. */
class Mismatch {
  /** The reader whose type was not met. */
  reader: BsonValueReader | undefined;
  tag = 0;
  /** What was found, where the tag alone does not say what is wrong. */
  finding: string | undefined;
}

/** What the readers of one scan share. */
export class Workspace {
  readonly mismatch = new Mismatch();
  readonly json = new ExtendedJson();
  /** The columns of the current row that did not fit, and were read as NULL. */
  readonly nulled = new Set<Field>();
  /** Whether the current row has a field, at any depth, that a reader passed over. */
  hasUnread = false;
  itemsUntilCheck = ITEMS_A_CHECK;
}

export class BsonValueReader {
  readonly kind: ColumnKind;
  /** Below the field of the enclosing document, for a column that maps a nested path. */
  private readonly steps: Buffer[];
  private readonly members: DocumentReader | undefined;
  private readonly item: BsonValueReader | undefined;
  /** The previous reader of the same field of the document, if several columns read it. */
  sibling: BsonValueReader | undefined;

  constructor(
    readonly field: Field,
    readonly builder: ColumnBuilder,
    /** Where its values are in the document, for messages. */
    readonly place: string,
    private readonly workspace: Workspace,
  ) {
    const { type } = field;
    this.kind = kindOf(field);
    this.steps = pathOf(field).slice(1).map(nameBytes);
    if (this.kind === "struct") {
      this.members = new DocumentReader(childFields(type), builder.children, `${place}.`, workspace, false);
    } else if (type.kind === "list") {
      this.item = new BsonValueReader(type.item, builder.children[0], `${place}[]`, workspace);
    } else if (type.kind === "map") {
      this.item = new BsonValueReader(type.value, builder.children[0].children[1], `${place}.*`, workspace);
    }
  }

  /** Appends one row. On a mismatch it returns false, perhaps with part of a row appended. */
  readField(bson: Bson, tag: number, at: number): boolean {
    const { steps } = this;
    for (let i = 0; i < steps.length; i++) {
      if (tag === TAG.null) return this.absent();
      if (tag !== TAG.object) return this.reject(tag, `${typeNameOf(tag)} where its path needs a document`);
      const element = bson.find(at, steps[i]);
      if (element < 0) return this.absent();
      tag = bson.bytes[element];
      at = element + 1 + steps[i].length;
    }
    return this.read(bson, tag, at);
  }

  reject(tag: number, finding?: string): false {
    const { mismatch } = this.workspace;
    mismatch.reader = this;
    mismatch.tag = tag;
    mismatch.finding = finding;
    return false;
  }

  /** Puts NULL in the place of a row that did not fit. */
  giveUp(row: number): void {
    this.builder.truncate(row);
    this.builder.appendNull();
    this.workspace.nulled.add(this.field);
  }

  /** Appends the text that the workspace holds. */
  takeJson(isValid: boolean): boolean {
    if (!isValid) return this.reject(TAG.string, NOT_UTF8);
    const { bytes, length } = this.workspace.json.sink;
    if (length === 0) return this.absent();
    this.builder.appendBytes(bytes, 0, length);
    return true;
  }

  private read(bson: Bson, tag: number, at: number): boolean {
    const { kind, builder } = this;
    if (kind === "json") return this.takeJson(this.workspace.json.write(bson, tag, at));
    if (tag === TAG.null) return this.absent();
    switch (tag) {
      case TAG.string:
        return kind === "string" ? this.string(bson, at + 4, at + 3 + bson.int32(at), builder) : this.reject(tag);
      case TAG.int: {
        if (kind !== "integer") return this.number(bson, tag, at);
        const low = bson.int32(at);
        return this.integer(tag, low, low >> 31);
      }
      case TAG.long:
        return kind === "integer" ? this.integer(tag, bson.int32(at), bson.int32(at + 4)) : this.number(bson, tag, at);
      case TAG.double:
        if (kind !== "double") return this.number(bson, tag, at);
        builder.appendInt64(bson.int32(at), bson.int32(at + 4)); // As bits, which keeps a NaN's payload.
        return true;
      case TAG.date:
        if (kind !== "milliseconds") return kind === "time" ? this.time(bson, at) : this.reject(tag);
        builder.appendInt64(bson.int32(at), bson.int32(at + 4));
        return true;
      case TAG.bool:
        if (kind !== "bool") break;
        builder.appendBool(bson.bytes[at] !== 0);
        return true;
      case TAG.objectId:
        return kind === "objectId" ? this.copy(bson, at, at + 12) : this.reject(tag);
      case TAG.object:
        if (kind === "map") return this.items(bson, at);
        if (kind === "bson") return this.copy(bson, at, at + bson.int32(at));
        if (this.members === undefined) break;
        return this.members.read(bson, at, builder.length) && this.endNested();
      case TAG.array:
        return kind === "list" ? this.items(bson, at) : this.reject(tag);
      case TAG.decimal:
        return this.decimal(bson, at);
      case TAG.binData:
        return this.binary(bson, at);
      case TAG.timestamp:
        if (kind !== "bsonTimestamp") break;
        builder.children[0].appendInt32(bson.int32(at + 4));
        builder.children[1].appendInt32(bson.int32(at));
        return this.endNested();
    }
    return this.reject(tag);
  }

  private absent(): true {
    this.builder.appendNull();
    return true;
  }

  private endNested(): true {
    this.builder.endNested();
    return true;
  }

  private copy(bson: Bson, start: number, end: number): true {
    this.builder.appendBytes(bson.bytes, start, end);
    return true;
  }

  /** Copies four bytes at a time and notes their high bits, so that ASCII needs no second look. */
  private string({ bytes, view: source }: Bson, start: number, end: number, builder: ColumnBuilder): boolean {
    let bits = 0;
    if (end - start > SHORT_STRING_BYTES) {
      builder.appendBytes(bytes, start, end);
      bits = -1;
    } else {
      builder.reserve(1);
      let out = builder.reserveBytes(end - start);
      const { view, values } = builder;
      let at = start;
      for (; at + 4 <= end; at += 4, out += 4) {
        const word = source.getInt32(at, true);
        bits |= word;
        view.setInt32(out, word, true);
      }
      for (; at < end; at++) {
        bits |= bytes[at];
        values[out++] = bytes[at];
      }
      builder.offsets[++builder.length] = out;
    }
    return (bits & 0x80808080) === 0 || isUtf8(bytes.subarray(start, end)) || this.reject(TAG.string, NOT_UTF8);
  }

  private integer(tag: number, low: number, high: number): boolean {
    const { builder } = this;
    const { type } = builder;
    if (type.kind !== "int") return this.reject(tag);
    if (type.bits === 64) {
      if (!type.signed && high < 0) return this.reject(tag, "an integer out of range");
      builder.appendInt64(low, high);
      return true;
    }
    const unused = 32 - type.bits;
    const fits = type.signed
      ? high === low >> 31 && (low << unused) >> unused === low
      : high === 0 && (((low << unused) >>> unused) | 0) === low;
    if (!fits) return this.reject(tag, "an integer out of range");
    builder.appendInt32(low);
    return true;
  }

  /** A number whose BSON type is not the column's own. */
  private number(bson: Bson, tag: number, at: number): boolean {
    if (this.kind === "integer" && tag === TAG.double) {
      // The legacy shell writes every number as a double, so this case is spared a bigint.
      const value = bson.view.getFloat64(at, true);
      if (Number.isSafeInteger(value)) return this.integer(tag, value | 0, Math.floor(value / 2 ** 32) | 0);
    }
    if (!NUMERIC_KINDS.includes(this.kind)) return this.reject(tag);
    if (appendNumber(this.builder, bson, tag, at)) return true;
    return this.reject(
      tag,
      `${tag === TAG.int ? "an" : "a"} ${typeNameOf(tag)} that would be rounded or is out of range`,
    );
  }

  /** A date in any unit but its own. */
  private time(bson: Bson, at: number): boolean {
    const { type } = this.builder;
    const isDay = type.kind !== "timestamp";
    const scaled = bson.view.getBigInt64(at, true) * (isDay ? 1n : TICKS_PER_SECOND[type.unit]);
    const divisor = isDay ? MS_PER_DAY : 1000n;
    if (scaled % divisor !== 0n) return this.reject(TAG.date, "a date that would lose precision");
    const ticks = scaled / divisor;
    if (BigInt.asIntN(isDay ? 32 : 64, ticks) !== ticks) return this.reject(TAG.date, "a date out of range");
    this.builder.appendBigInt(ticks);
    return true;
  }

  private decimal(bson: Bson, at: number): boolean {
    const { builder } = this;
    const { type } = builder;
    if (this.kind === "decimal128") return this.copy(bson, at, at + 16);
    if (type.kind !== "decimal") return this.number(bson, TAG.decimal, at);
    if (appendDecimal(builder, type.precision, type.scale, bson, at)) return true;
    return this.reject(TAG.decimal, "a decimal that would be rounded or is out of range");
  }

  private binary(bson: Bson, at: number): boolean {
    const { kind, builder } = this;
    const subtype = bson.bytes[at + 4];
    const start = bson.binaryData(at);
    const end = bson.valueEnd(TAG.binData, at);
    if (kind === "bsonBinary") {
      builder.children[0].appendInt32(subtype);
      builder.children[1].appendBytes(bson.bytes, start, end);
      return this.endNested();
    }
    const fits =
      kind === "uuid"
        ? subtype === SUBTYPE.uuid && end - start === 16
        : kind === "binary" && subtype === SUBTYPE.generic;
    return fits ? this.copy(bson, start, end) : this.reject(TAG.binData, `binData of subtype ${subtype}`);
  }

  /** An array as a list, or a document as a map. */
  private items(bson: Bson, document: number): boolean {
    const { bytes } = bson;
    const { workspace } = this;
    const item = this.item as BsonValueReader;
    const entries = this.kind === "map" ? this.builder.children[0] : undefined;
    for (let element = document + 4; bytes[element] > 0; ) {
      const at = bson.valueStart(element);
      if (entries !== undefined && !this.string(bson, element + 1, at - 1, entries.children[0])) return false;
      if (!item.read(bson, bytes[element], at)) return false;
      entries?.endNested();
      if (--workspace.itemsUntilCheck === 0) {
        workspace.itemsUntilCheck = ITEMS_A_CHECK;
        checkDecodedSize(this.builder.byteSize());
      }
      element = bson.valueEnd(bytes[element], at);
    }
    return this.endNested();
  }
}

/** Reads the fields of a document into a batch's columns or a struct's children. */
export class DocumentReader {
  private readonly readers: BsonValueReader[];
  private readonly byName: NameIndex<BsonValueReader>;

  constructor(
    fields: readonly Field[],
    builders: readonly ColumnBuilder[],
    prefix: string,
    private readonly workspace: Workspace,
    /** Whether a field that does not fit becomes null. Otherwise the whole document is a mismatch. */
    private readonly nullsMismatches: boolean,
  ) {
    const lastOfName = new Map<string, BsonValueReader>();
    this.readers = fields.map((field, i) => {
      const path = pathOf(field);
      const reader = new BsonValueReader(field, builders[i], prefix + path.join("."), workspace);
      reader.sibling = lastOfName.get(path[0]);
      lastOfName.set(path[0], reader);
      return reader;
    });
    this.byName = new NameIndex(lastOfName);
  }

  /** Appends to builders that each have `row` rows. */
  read(bson: Bson, document: number, row: number): boolean {
    const { bytes } = bson;
    const { byName, readers } = this;
    let previous = byName.start;
    let filled = 0;
    for (let element = document + 4; bytes[element] > 0; ) {
      const tag = bytes[element];
      const known = byName.find(bson, element, previous);
      const at = known === undefined ? bson.valueStart(element) : element + 1 + known.name.length;
      if (known === undefined) this.workspace.hasUnread = true;
      for (let reader = known?.value; reader !== undefined; reader = reader.sibling) {
        const isFirst = reader.builder.length === row;
        if (isFirst) filled++;
        if (isFirst ? reader.readField(bson, tag, at) : reader.reject(tag, "two fields of that name")) continue;
        if (!this.nullsMismatches) return false;
        reader.giveUp(row);
      }
      previous = known ?? previous;
      element = bson.valueEnd(tag, at);
    }
    if (filled < readers.length) for (const { builder } of readers) if (builder.length === row) builder.appendNull();
    return true;
  }
}
