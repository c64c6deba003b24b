// Thrift's compact protocol: https://github.com/apache/thrift/blob/master/doc/specs/thrift-compact-protocol.md
import { bufferOf } from "../../shared/columns/column.ts";
import { GrowingBytes } from "./growing-bytes.ts";

const MAX_DEPTH = 16;
const MAX_VARINT_BYTES = 10;

/** The types that the protocol stores. A boolean field is only its type, TRUE or FALSE; in a list it is a byte. */
const Wire = { TRUE: 1, FALSE: 2, I8: 3, I32: 5, I64: 6, DOUBLE: 7, BINARY: 8, LIST: 9, STRUCT: 12 } as const;
const BOOL_IN_LIST = -1;

/** Thrown at the end of the input. It is made once, because page headers often need a second, longer read. */
const CUT = new Error("its metadata is cut");

export interface ThriftType<Value> {
  readonly wire: number;
  /** `wire` is the type that the input gives the value. */
  read(input: ThriftReader, wire: number): Value;
  write(output: GrowingBytes, value: Value): void;
}

export type ValueOf<Type> = Type extends ThriftType<infer Value> ? Value : never;
type FieldTable = Record<string, readonly [id: number, type: ThriftType<unknown>]>;
/** Any field may be missing. Readers check those that they use, with `present` and `natural`. */
type StructOf<Table extends FieldTable> = { readonly [Name in keyof Table]?: ValueOf<Table[Name][1]> };

/** The value at the start of `bytes`, and its length. Undefined if it does not end within them. */
export function decodeThrift<Value>(
  type: ThriftType<Value>,
  bytes: Uint8Array,
): { value: Value; length: number } | undefined {
  const input = new ThriftReader(new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length));
  try {
    return { value: type.read(input, type.wire), length: input.at };
  } catch (thrown) {
    if (thrown === CUT) return undefined;
    throw thrown;
  }
}

export function encodeThrift<Value>(type: ThriftType<Value>, value: Value): Uint8Array {
  const output = new GrowingBytes();
  type.write(output, value);
  return output.take();
}

export function present<Value>(value: Value | undefined): Value {
  return value ?? malformed();
}

/** For a count, size, offset or enum, which must be present and not negative. */
export function natural(value: number | undefined): number {
  return value !== undefined && value >= 0 && Number.isSafeInteger(value) ? value : malformed();
}

function malformed(): never {
  throw new Error("its metadata is malformed");
}

export const bool: ThriftType<boolean> = {
  wire: Wire.TRUE,
  read: (input, wire) =>
    wire === BOOL_IN_LIST ? input.byte() === 1 : wire <= Wire.FALSE ? wire === Wire.TRUE : malformed(),
  write: (output, value) => output.appendByte(value ? Wire.TRUE : Wire.FALSE),
};

/** Integers of any width are read alike, since writers mix them up. They are exact up to 2^53. */
export const i32: ThriftType<number> = {
  wire: Wire.I32,
  read(input, wire) {
    if (wire === Wire.I8) return (input.byte() << 24) >> 24;
    return wire > Wire.I8 && wire <= Wire.I64 ? input.zigzag() : malformed();
  },
  write: (output, value) => output.appendVarint(value < 0 ? -2 * value - 1 : 2 * value),
};
export const i64: ThriftType<number> = { ...i32, wire: Wire.I64 };
export const i8: ThriftType<number> = { ...i32, wire: Wire.I8, write: (output, value) => output.appendByte(value) };

export const binary: ThriftType<Uint8Array> = {
  wire: Wire.BINARY,
  read: (input, wire) =>
    wire === Wire.BINARY ? input.bytes.subarray(input.advance(input.varint()), input.at) : malformed(),
  write(output, value) {
    output.appendVarint(value.length);
    output.appendBytes(value);
  },
};

export const string: ThriftType<string> = {
  wire: Wire.BINARY,
  read: (input, wire) => bufferOf(binary.read(input, wire)).toString(),
  write: (output, value) => binary.write(output, Buffer.from(value)),
};

export function list<Item>(item: ThriftType<Item>): ThriftType<readonly Item[]> {
  return {
    wire: Wire.LIST,
    read(input, wire) {
      if (wire !== Wire.LIST) malformed();
      const header = input.byte();
      const items: Item[] = [];
      for (let left = input.listSize(header); left > 0; left--) items.push(item.read(input, itemWire(header)));
      return items;
    },
    write(output, items) {
      output.appendByte((Math.min(items.length, 15) << 4) | item.wire);
      if (items.length >= 15) output.appendVarint(items.length);
      for (const value of items) item.write(output, value);
    },
  };
}

/** A list that stays encoded, since its items as objects would take ten times the memory. */
export class PackedList<Item> {
  /** `starts` says where each item lies in `bytes`, which begin with the list's header. */
  constructor(
    private readonly item: ThriftType<Item>,
    readonly bytes: Uint8Array,
    private readonly starts: Uint32Array,
  ) {}

  static of<Item>(item: ThriftType<Item>, items: readonly Item[]): PackedList<Item> {
    return packedList(item).read(new ThriftReader(encodeThrift(list(item), items)), Wire.LIST);
  }

  get length(): number {
    return this.starts.length;
  }

  /** Decodes the item anew. */
  at(index: number): Item {
    const input = new ThriftReader(this.bytes);
    input.at = this.starts[index];
    return this.item.read(input, itemWire(this.bytes[0]));
  }
}

export function packedList<Item>(item: ThriftType<Item>): ThriftType<PackedList<Item>> {
  return {
    wire: Wire.LIST,
    read(input, wire) {
      if (wire !== Wire.LIST) malformed();
      const first = input.at;
      const header = input.byte();
      const starts = new Uint32Array(input.listSize(header));
      for (let i = 0; i < starts.length; i++) {
        starts[i] = input.at - first;
        input.skip(itemWire(header), 0);
      }
      return new PackedList(item, input.bytes.subarray(first, input.at), starts);
    },
    write: (output, { bytes }) => output.appendBytes(bytes),
  };
}

function itemWire(listHeader: number): number {
  const wire = listHeader & 15 || malformed();
  return wire <= Wire.FALSE ? BOOL_IN_LIST : wire;
}

/** `table` lists the fields by rising id. Reading skips any others. */
export function struct<Table extends FieldTable>(table: Table, isUnion = false): ThriftType<StructOf<Table>> {
  const fields = Object.entries(table).map(([name, [id, type]]) => ({ name, id, type }));
  const byId: (typeof fields)[number][] = [];
  for (const field of fields) byId[field.id] = field;
  return {
    wire: Wire.STRUCT,
    read(input, wire) {
      if (wire !== Wire.STRUCT) malformed();
      const value: Record<string, unknown> = {};
      for (let id = 0, header = input.byte(); (header & 15) !== 0; header = input.byte()) {
        id = header < 16 ? input.zigzag() : id + (header >>> 4);
        const field = byId[id];
        if (field === undefined) input.skip(header & 15, 0);
        else value[field.name] = field.type.read(input, header & 15);
        if (isUnion) value.memberId = value.memberId === undefined ? id : malformed();
      }
      return value as StructOf<Table>;
    },
    write(output, value) {
      let lastId = 0;
      for (const { name, id, type } of fields) {
        if (value[name] === undefined) continue;
        const wire = type === bool && !value[name] ? Wire.FALSE : type.wire;
        output.appendByte(id - lastId > 15 ? wire : ((id - lastId) << 4) | wire);
        if (id - lastId > 15) i32.write(output, id);
        if (type !== bool) type.write(output, value[name]);
        lastId = id;
      }
      output.appendByte(0);
    },
  };
}

/** A struct with one field set. Reading also gives that field's id, so that a message can name an unknown member. */
export function union<Table extends FieldTable>(table: Table): ThriftType<StructOf<Table> & { memberId?: number }> {
  return struct(table, true);
}

/** For a field that trawl writes but never uses. Reading skips it, which saves time in a footer of many chunks. */
export function writeOnly<Value>(type: ThriftType<Value>): ThriftType<Value | undefined> {
  return { ...type, read: (input, wire) => void input.skip(wire, 0) };
}

/** For a field whose number some writer had given to something else before the format did. Another type is skipped. */
export function contested<Value>(type: ThriftType<Value>): ThriftType<Value | undefined> {
  return { ...type, read: (input, wire) => (wire === type.wire ? type : writeOnly(type)).read(input, wire) };
}

class ThriftReader {
  at = 0;

  constructor(readonly bytes: Uint8Array) {}

  /** Passes `count` bytes, and returns where they start. */
  advance(count: number): number {
    if (count > this.bytes.length - this.at) throw CUT;
    this.at += count;
    return this.at - count;
  }

  byte(): number {
    if (this.at === this.bytes.length) throw CUT;
    return this.bytes[this.at++];
  }

  varint(maxBytes = MAX_VARINT_BYTES): number {
    for (let value = 0, scale = 1; maxBytes-- > 0; scale *= 128) {
      const byte = this.byte();
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
    return malformed();
  }

  /** The sign is taken off first, because a number above 2^53 would lose that lowest bit. */
  zigzag(): number {
    const first = this.byte();
    const magnitude = ((first & 127) >>> 1) + (first < 128 ? 0 : 64 * this.varint(MAX_VARINT_BYTES - 1));
    return first & 1 ? -magnitude - 1 : magnitude;
  }

  /** Every item takes at least a byte, so a false size is refused before it costs time or memory. */
  listSize(header: number): number {
    const size = header >>> 4 === 15 ? this.varint() : header >>> 4;
    if (size > this.bytes.length - this.at) throw CUT;
    return size;
  }

  skip(wire: number, depth: number): void {
    if (depth > MAX_DEPTH) malformed();
    if (wire === Wire.I8 || wire === BOOL_IN_LIST) this.advance(1);
    else if (wire > Wire.I8 && wire <= Wire.I64) this.varint();
    else if (wire === Wire.DOUBLE) this.advance(8);
    else if (wire === Wire.BINARY) this.advance(this.varint());
    else if (wire === Wire.LIST) {
      const header = this.byte();
      for (let left = this.listSize(header); left > 0; left--) this.skip(itemWire(header), depth + 1);
    } else if (wire === Wire.STRUCT) {
      for (let header = this.byte(); (header & 15) !== 0; header = this.byte()) {
        if (header < 16) this.varint();
        this.skip(header & 15, depth + 1);
      }
    } else if (wire > Wire.FALSE) malformed();
  }
}
