import { bufferOf, dataViewOf } from "../../shared/columns/column.ts";

/**
 * A FlatBuffers table whose fields are read by number, on demand. A bad offset throws a RangeError. apache-arrow decodes
 * a whole schema or nothing, believes every offset and count, and lacks types that Polars writes.
 */
export class Table {
  private constructor(
    private readonly bytes: Buffer,
    private readonly view: DataView,
    private readonly at: number,
  ) {}

  static rootOf(bytes: Uint8Array): Table {
    const view = dataViewOf(bytes);
    return new Table(bufferOf(bytes), view, view.getUint32(0, true));
  }

  byte(field: number): number | undefined {
    return this.read(field, (at) => this.view.getUint8(at));
  }

  short(field: number): number | undefined {
    return this.read(field, (at) => this.view.getInt16(at, true));
  }

  int(field: number): number | undefined {
    return this.read(field, (at) => this.view.getInt32(at, true));
  }

  /** Exact up to 2^53. */
  long(field: number): number | undefined {
    return this.read(field, (at) => this.longAt(at));
  }

  /** A vector of structs that each take as much room as `perItem` longs, as one list of those. */
  longs(field: number, perItem: number): number[] {
    const { start = 0, length = 0 } = this.read(field, (at) => this.vectorAt(at, 8 * perItem)) ?? {};
    return Array.from({ length: length * perItem }, (_, i) => this.longAt(start + 8 * i));
  }

  text(field: number): string | undefined {
    return this.read(field, (at) => {
      const { start, length } = this.vectorAt(at, 1);
      return this.bytes.toString("utf8", start, start + length);
    });
  }

  table(field: number): Table | undefined {
    return this.read(field, (at) => this.tableAt(at));
  }

  /** The length of a vector of tables. */
  count(field: number): number {
    return this.read(field, (at) => this.vectorAt(at, 4).length) ?? 0;
  }

  item(field: number, index: number): Table | undefined {
    return this.read(field, (at) => {
      const { start, length } = this.vectorAt(at, 4);
      return index < length ? this.tableAt(start + 4 * index) : undefined;
    });
  }

  private read<Value>(field: number, readAt: (at: number) => Value): Value | undefined {
    const vtable = this.at - this.view.getInt32(this.at, true);
    const slot = 4 + 2 * field;
    const offset = slot < this.view.getUint16(vtable, true) ? this.view.getUint16(vtable + slot, true) : 0;
    return offset === 0 ? undefined : readAt(this.at + offset);
  }

  private longAt(at: number): number {
    return this.view.getInt32(at + 4, true) * 2 ** 32 + this.view.getUint32(at, true);
  }

  private tableAt(reference: number): Table {
    return new Table(this.bytes, this.view, reference + this.view.getUint32(reference, true));
  }

  private vectorAt(reference: number, itemBytes: number): { start: number; length: number } {
    const start = reference + this.view.getUint32(reference, true) + 4;
    const length = this.view.getUint32(start - 4, true);
    if (start + length * itemBytes > this.bytes.length) throw new RangeError("A vector runs past the end.");
    return { start, length };
  }
}
