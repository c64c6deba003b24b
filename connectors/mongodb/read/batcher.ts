import { BATCH_BYTES } from "../../../shared/columns/column.ts";
import { limitExceeded } from "../../../shared/runtime/errors.ts";
import type { SourceBatch } from "../../source.ts";
import type { Documents } from "../bson/layout.ts";
import type { DocumentDecoder } from "../bson/row-decoder.ts";
import { END_OF_UNIT, type ReadPosition } from "./position.ts";

/** How much is decoded between two looks at the size of a batch. */
const ROWS_A_LOOK = 256;
const BYTES_A_LOOK = BATCH_BYTES / 16;
/** Only a long run of `_id`s that no cursor can hold makes a batch grow so far. */
const MAX_BATCH_BYTES = 256 * BATCH_BYTES;

/** Cuts a batch when it is full and after each reply, or as soon after that as a cursor can point. */
export class Batcher {
  private isDue = false;

  constructor(
    private readonly rows: DocumentDecoder,
    private readonly position: ReadPosition,
  ) {}

  async *all(replies: AsyncIterable<Documents>): AsyncGenerator<SourceBatch> {
    for await (const documents of replies) yield* this.of(documents);
    this.position.finish?.();
    if (this.rows.rowCount > 0) yield* this.cut(END_OF_UNIT);
  }

  private *of(documents: Documents): Generator<SourceBatch> {
    const { bson, starts } = documents;
    for (let next = 0; next < starts.length; ) {
      if (this.isDue) yield* this.cut(this.position.cursorBefore(bson, starts[next]));
      next = this.append(documents, next, this.isDue ? 1 : ROWS_A_LOOK);
      this.isDue ||= this.rows.byteSize() >= BATCH_BYTES;
    }
    this.isDue = true;
    yield* this.cut(this.position.cursorBefore());
  }

  /** Returns the index of the first document that it left. */
  private append({ bson, starts }: Documents, first: number, most: number): number {
    const { rows, position } = this;
    const end = Math.min(first + most, starts.length);
    let next = first;
    for (; next < end && starts[next] - starts[first] < BYTES_A_LOOK; next++) {
      if (position.advance(bson, starts[next])) rows.append(bson, starts[next]);
    }
    return next;
  }

  private *cut(next: Uint8Array | undefined): Generator<SourceBatch> {
    if (next !== undefined) {
      yield { batch: this.rows.finish(), next, nulled: this.rows.nulled() };
      this.rows.reset();
      this.isDue = false;
    } else if (this.rows.byteSize() > MAX_BATCH_BYTES) {
      const remedy = "Scan a view of the collection instead.";
      throw limitExceeded(`Too many documents in a row have an _id that cannot be resumed from. ${remedy}`);
    }
  }
}
