// The binary form of a VARIANT: https://parquet.apache.org/docs/file-format/types/variantencoding/
import { type Column, isValid } from "../../shared/columns/column.ts";
import {
  childFields,
  DATE,
  type DataType,
  FLOAT32,
  FLOAT64,
  INT8,
  INT16,
  INT32,
  INT64,
  UUID,
} from "../../shared/columns/types.ts";
import { corruptData } from "../../shared/runtime/errors.ts";

/** The two low bits of a value's first byte. */
export const BASIC = { primitive: 0, shortString: 1, object: 2, array: 3 };
/** The other six bits of a primitive's first byte. */
export const PRIMITIVE = { null: 0, true: 1, false: 2, decimal4: 8, decimal16: 10, binary: 15, string: 16 };

/** The primitives whose bytes are those of an Arrow value, by their number. */
export const FIXED_TYPES: ReadonlyMap<number, DataType> = new Map([
  [3, INT8],
  [4, INT16],
  [5, INT32],
  [6, INT64],
  [7, FLOAT64],
  [11, DATE],
  [12, { kind: "timestamp", unit: "us", zone: "UTC" }],
  [13, { kind: "timestamp", unit: "us" }],
  [14, FLOAT32],
  [17, { kind: "time", unit: "us" }],
  [18, { kind: "timestamp", unit: "ns", zone: "UTC" }],
  [19, { kind: "timestamp", unit: "ns" }],
  [20, UUID],
]);

export function damagedVariant(detail: string): Error {
  return corruptData(`A VARIANT value is damaged: ${detail}.`);
}

/** A child of a struct column. Writers order a variant's parts as they like. */
export function partOf(column: Column, name: string): Column | undefined {
  return column.children[childFields(column.type).findIndex((part) => part.name === name)];
}

/** Reads the values of a binary column one at a time, and never beyond the current one. */
export class Cell {
  readonly bytes: Uint8Array;
  start = 0;
  end = 0;

  constructor(private readonly column: Column) {
    this.bytes = column.values;
  }

  /** A null has no bytes. */
  moveTo(row: number): void {
    this.start = this.column.offsets[row];
    this.end = isValid(this.column, row) ? this.column.offsets[row + 1] : this.start;
  }

  /** Gives the position after `count` bytes from `at`. */
  after(at: number, count: number): number {
    if (at + count > this.end) throw damagedVariant("it points beyond its end");
    return at + count;
  }

  /** An unsigned little-endian number of 1 to 4 bytes. */
  number(at: number, size: number): number {
    let value = 0;
    for (let byte = this.after(at, size) - 1; byte >= at; byte--) value = value * 256 + this.bytes[byte];
    return value;
  }
}

/** The names of the fields that one row's objects have, from its `metadata`. */
export class Dictionary {
  private readonly cell: Cell;
  readonly bytes: Uint8Array;
  size = 0;
  private offsetSize = 0;
  private offsets = 0;
  private names = 0;

  constructor(metadata: Column) {
    this.cell = new Cell(metadata);
    this.bytes = metadata.values;
  }

  moveTo(row: number): void {
    const { cell } = this;
    cell.moveTo(row);
    const header = cell.number(cell.start, 1);
    if ((header & 15) !== 1) throw damagedVariant(`its encoding has version ${header & 15}, not 1`);
    this.offsetSize = (header >> 6) + 1;
    this.size = cell.number(cell.start + 1, this.offsetSize);
    this.offsets = cell.start + 1 + this.offsetSize;
    this.names = this.size === 0 ? this.offsets : cell.after(this.offsets, (this.size + 1) * this.offsetSize);
  }

  /** Where a name starts in `bytes`. It ends where the next starts. */
  startOf(id: number): number {
    if (id > this.size) throw damagedVariant("a field has no name");
    return this.cell.after(this.names, this.cell.number(this.offsets + id * this.offsetSize, this.offsetSize));
  }

  /** Negative if the name of `id` sorts before `name`, and 0 if it is the same. */
  compare(id: number, name: Uint8Array): number {
    const start = this.startOf(id);
    const length = this.startOf(id + 1) - start;
    for (let i = 0; i < length && i < name.length; i++) {
      if (this.bytes[start + i] !== name[i]) return this.bytes[start + i] - name[i];
    }
    return length - name.length;
  }
}

/** The header of an object or an array. */
export class Container {
  readonly count: number;
  private readonly idSize: number;
  private readonly offsetSize: number;
  private readonly ids: number;
  private readonly offsets: number;
  /** Where the members' values start. */
  readonly values: number;

  constructor(
    private readonly cell: Cell,
    at: number,
  ) {
    const first = cell.number(at, 1);
    const isObject = (first & 3) === BASIC.object;
    const countSize = first & (isObject ? 0x40 : 0x10) ? 4 : 1;
    this.offsetSize = ((first >> 2) & 3) + 1;
    this.idSize = isObject ? ((first >> 4) & 3) + 1 : 0;
    this.count = cell.number(at + 1, countSize);
    this.ids = at + 1 + countSize;
    this.offsets = this.ids + this.count * this.idSize;
    this.values = cell.after(this.offsets, (this.count + 1) * this.offsetSize);
  }

  idOf(index: number): number {
    return this.cell.number(this.ids + index * this.idSize, this.idSize);
  }

  /** Where a member's value starts. With `count`, where the last of them ends. */
  startOf(index: number): number {
    return this.cell.after(this.values, this.cell.number(this.offsets + index * this.offsetSize, this.offsetSize));
  }
}
