// Canonical Extended JSON v2, written from BSON bytes, so that field order and repeated names are kept.

import { isUtf8 } from "node:buffer";
import { Decimal128 } from "mongodb";
import { TextSink } from "../../../formats/lines/text-sink.ts";
import { OBJECT_ID } from "../../../shared/columns/types.ts";
import { writeIdentifier } from "../../../shared/columns/values/identifiers.ts";
import type { Coverage } from "./coverage.ts";
import { Bson, TAG } from "./layout.ts";
import { checkDepth } from "./limits.ts";
import type { NameIndex } from "./name-index.ts";

const [QUOTE, BACKSLASH, COMMA, COLON] = Buffer.from('"\\,:');
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = Buffer.from("{}[]");

const ESCAPES = Array.from({ length: BACKSLASH + 1 }, (_, code) =>
  JSON.stringify(String.fromCharCode(code)).slice(1, -1),
);
const MAX_ESCAPE_BYTES = 6;

/** Holds the text of one value at a time. */
export class ExtendedJson {
  readonly sink = new TextSink();
  private bson = new Bson(Buffer.alloc(0));
  private isAscii = true;

  /** False when the value holds text that is not UTF-8. */
  write(bson: Bson, tag: number, at: number): boolean {
    this.begin(bson);
    this.value(tag, at, 1);
    return this.isValid();
  }

  /** Writes what the columns leave out of a document; the sink is empty if that is nothing. */
  writeRest(bson: Bson, document: number, { members }: Coverage): boolean {
    this.begin(bson);
    if (!this.restOfValue(TAG.object, document, members, 1)) this.sink.length = 0;
    return this.isValid();
  }

  private begin(bson: Bson): void {
    this.bson = bson;
    this.sink.length = 0;
    this.isAscii = true;
  }

  private isValid(): boolean {
    return this.isAscii || isUtf8(this.sink.bytes.subarray(0, this.sink.length));
  }

  private value(tag: number, at: number, depth: number): void {
    const { bson } = this;
    switch (tag) {
      case TAG.string:
        this.string(at);
        break;
      case TAG.object:
      case TAG.array:
        this.container(tag === TAG.object, at, depth);
        break;
      case TAG.int:
        this.wrapped('{"$numberInt":"', `${bson.int32(at)}`, '"}');
        break;
      case TAG.long:
        this.wrapped('{"$numberLong":"', int64Text(bson, at), '"}');
        break;
      case TAG.double:
        this.wrapped('{"$numberDouble":"', doubleText(bson.view.getFloat64(at, true)), '"}');
        break;
      case TAG.date:
        this.wrapped('{"$date":{"$numberLong":"', int64Text(bson, at), '"}}');
        break;
      case TAG.bool:
        this.sink.ascii(bson.bytes[at] === 0 ? "false" : "true");
        break;
      case TAG.null:
        this.sink.ascii("null");
        break;
      case TAG.objectId:
        this.objectId(at);
        break;
      default:
        this.rareValue(tag, at, depth);
    }
  }

  private rareValue(tag: number, at: number, depth: number): void {
    const { bson } = this;
    const { bytes, view } = bson;
    const end = bson.valueEnd(tag, at);
    switch (tag) {
      case TAG.decimal:
        this.wrapped('{"$numberDecimal":"', new Decimal128(bytes.subarray(at, end)).toString(), '"');
        break;
      case TAG.binData:
        this.wrapped('{"$binary":{"base64":"', bytes.toString("base64", bson.binaryData(at), end), '",');
        this.wrapped('"subType":"', bytes.toString("hex", at + 4, at + 5), '"}');
        break;
      case TAG.timestamp:
        this.sink.ascii(`{"$timestamp":{"t":${view.getUint32(at + 4, true)},"i":${view.getUint32(at, true)}}`);
        break;
      case TAG.regex:
        this.sink.ascii('{"$regularExpression":{"pattern":');
        this.quoted(bytes, at, bson.afterZero(at) - 1);
        this.sink.ascii(',"options":');
        this.quoted(Uint8Array.from(bytes.subarray(bson.afterZero(at), end - 1)).sort());
        this.sink.ascii("}");
        break;
      case TAG.dbPointer:
        this.sink.ascii('{"$dbPointer":{"$ref":');
        this.string(at);
        this.sink.ascii(',"$id":');
        this.objectId(end - 12);
        this.sink.ascii("}");
        break;
      case TAG.javascript:
      case TAG.symbol:
        this.sink.ascii(tag === TAG.symbol ? '{"$symbol":' : '{"$code":');
        this.string(at);
        break;
      case TAG.javascriptWithScope:
        this.sink.ascii('{"$code":');
        this.string(at + 4);
        this.sink.ascii(',"$scope":');
        this.container(true, bson.valueEnd(TAG.string, at + 4), depth);
        break;
      case TAG.undefined:
        this.sink.ascii('{"$undefined":true');
        break;
      default:
        this.sink.ascii(tag === TAG.minKey ? '{"$minKey":1' : '{"$maxKey":1');
    }
    this.sink.put(CLOSE_OBJECT);
  }

  private container(hasNames: boolean, document: number, depth: number): void {
    checkDepth(depth);
    const { bson } = this;
    const { bytes } = bson;
    this.sink.put(hasNames ? OPEN_OBJECT : OPEN_ARRAY);
    for (let element = document + 4; bytes[element] > 0; ) {
      const at = bson.valueStart(element);
      if (element > document + 4) this.sink.put(COMMA);
      if (hasNames) this.name(element, at);
      this.value(bytes[element], at, depth + 1);
      element = bson.valueEnd(bytes[element], at);
    }
    this.sink.put(hasNames ? CLOSE_OBJECT : CLOSE_ARRAY);
  }

  /** This method and the next two return whether they wrote anything that no column holds. */
  private restOfDocument(document: number, coverage: NameIndex<Coverage>, depth: number): boolean {
    const { bson } = this;
    const { bytes } = bson;
    let any = false;
    let previous = coverage.start;
    this.sink.put(OPEN_OBJECT);
    for (let element = document + 4; bytes[element] > 0; ) {
      const at = bson.valueStart(element);
      const known = coverage.find(bson, element, previous);
      previous = known ?? previous;
      const held = known === undefined || known.value.isNulled ? undefined : known.value;
      if (held === undefined || held.members !== undefined) {
        const before = this.sink.length;
        if (any) this.sink.put(COMMA);
        this.name(element, at);
        if (this.restOfValue(bytes[element], at, held?.members, depth + 1)) any = true;
        else this.sink.length = before;
      }
      element = bson.valueEnd(bytes[element], at);
    }
    this.sink.put(CLOSE_OBJECT);
    return any;
  }

  /** Every item keeps its place, so that the rest can be matched with the column's list. */
  private restOfArray(array: number, coverage: NameIndex<Coverage>, depth: number): boolean {
    checkDepth(depth);
    const { bson } = this;
    const { bytes } = bson;
    let any = false;
    this.sink.put(OPEN_ARRAY);
    for (let element = array + 4; bytes[element] > 0; ) {
      const at = bson.valueStart(element);
      if (element > array + 4) this.sink.put(COMMA);
      if (this.restOfValue(bytes[element], at, coverage, depth + 1)) any = true;
      element = bson.valueEnd(bytes[element], at);
    }
    this.sink.put(CLOSE_ARRAY);
    return any;
  }

  private restOfValue(tag: number, at: number, coverage: NameIndex<Coverage> | undefined, depth: number): boolean {
    if (coverage !== undefined && tag === TAG.object) return this.restOfDocument(at, coverage, depth);
    if (coverage !== undefined && tag === TAG.array) return this.restOfArray(at, coverage, depth);
    this.value(tag, at, depth);
    return coverage === undefined || tag !== TAG.null;
  }

  private name(element: number, value: number): void {
    this.quoted(this.bson.bytes, element + 1, value - 1);
    this.sink.put(COLON);
  }

  private string(at: number): void {
    this.quoted(this.bson.bytes, at + 4, at + 3 + this.bson.int32(at));
  }

  private quoted(source: Uint8Array, start = 0, end = source.length): void {
    this.sink.reserve(end - start + 2);
    let text = this.sink.bytes;
    let out = this.sink.length;
    let bits = 0;
    text[out++] = QUOTE;
    for (let at = start; at < end; at++) {
      const byte = source[at];
      bits |= byte;
      if (byte >= 0x20 && byte !== QUOTE && byte !== BACKSLASH) text[out++] = byte;
      else {
        this.sink.length = out;
        this.sink.reserve(MAX_ESCAPE_BYTES + end - at);
        text = this.sink.bytes;
        this.sink.ascii(ESCAPES[byte]);
        out = this.sink.length;
      }
    }
    text[out++] = QUOTE;
    this.sink.length = out;
    if (bits >= 0x80) this.isAscii = false;
  }

  private objectId(at: number): void {
    const { sink } = this;
    this.sink.ascii('{"$oid":"');
    sink.reserve(24);
    sink.length = writeIdentifier(OBJECT_ID, this.bson.bytes, at, sink.bytes, sink.length);
    this.sink.ascii('"}');
  }

  private wrapped(before: string, middle: string, after: string): void {
    this.sink.ascii(before);
    this.sink.ascii(middle);
    this.sink.ascii(after);
  }
}

function int64Text(bson: Bson, at: number): string {
  return bson.view.getBigInt64(at, true).toString();
}

function doubleText(value: number): string {
  if (Object.is(value, -0)) return "-0.0";
  return Number.isInteger(value) ? value.toFixed(1) : `${value}`;
}
