// Where a unit stands, and its cursor: a byte that names the format, then the position.
import { createHash } from "node:crypto";
import { bufferOf } from "../../../shared/columns/column.ts";
import { invalidRequest, sourceChanged, type TrawlError } from "../../../shared/runtime/errors.ts";
import { type BsonKey, haveDistinctIds, type Identity, identityOf, keyOf, parseKey } from "../bson/key.ts";
import type { Bson } from "../bson/layout.ts";

export const FORMAT = { end: 1, key: 2, replay: 3, changes: 4 };
const COUNT_BYTES = 6;
const DIGEST_BYTES = 16;

export const END_OF_UNIT: Uint8Array = Uint8Array.of(FORMAT.end);

export interface ReadPosition {
  /** The `_id` that the query starts after. */
  readonly after?: BsonKey;
  /** Moves past a document. False if an earlier attempt delivered it. */
  advance(bson: Bson, document: number): boolean;
  /** The cursor after the last document, given the next if it is known. Undefined where no cursor can point. */
  cursorBefore(bson?: Bson, document?: number): Uint8Array | undefined;
  /** Called when the server has no more. */
  finish?(): void;
}

export class KeyPosition implements ReadPosition {
  readonly after: BsonKey | undefined;
  private bson: Bson | undefined;
  private document = 0;

  constructor(
    cursor: Uint8Array,
    private readonly keysRepeat: boolean,
  ) {
    if (cursor.length === 0) return;
    this.after = cursor[0] === FORMAT.key ? parseKey(bufferOf(cursor).subarray(1)) : undefined;
    if (this.after === undefined) throw foreignCursor();
  }

  advance(bson: Bson, document: number): boolean {
    this.bson = bson;
    this.document = document;
    return true;
  }

  cursorBefore(next?: Bson, document = 0): Uint8Array | undefined {
    if (this.bson === undefined) return undefined;
    // Resuming between two documents with one `_id` would lose the second.
    if (this.keysRepeat && !(next && haveDistinctIds(this.bson, this.document, next, document))) return undefined;
    const key = keyOf(this.bson, this.document);
    return key && Buffer.concat([Buffer.of(FORMAT.key), key.bytes]);
  }
}

/** Without a snapshot, an index can give a document again after an update has moved it. */
export class DistinctKeyPosition extends KeyPosition {
  private last: Identity | undefined;

  override advance(bson: Bson, document: number): boolean {
    const previous = this.last;
    this.last = identityOf(bson, document, false);
    return this.last !== previous && super.advance(bson, document);
  }
}

/** Counts and hashes the documents from the start of the unit. */
export class ReplayPosition implements ReadPosition {
  private readonly hash = createHash("sha256");
  private readonly delivered: number;
  private count = 0;

  constructor(
    private readonly start: Uint8Array,
    private readonly namespace: string,
  ) {
    const isOurs = start[0] === FORMAT.replay && start.length === 1 + COUNT_BYTES + DIGEST_BYTES;
    if (start.length > 0 && !isOurs) throw foreignCursor();
    this.delivered = isOurs ? bufferOf(start).readUIntLE(1, COUNT_BYTES) : 0;
  }

  advance(bson: Bson, document: number): boolean {
    this.hash.update(bson.slice(document));
    if (++this.count === this.delivered && !this.cursor().equals(this.start)) throw this.changed();
    return this.count > this.delivered;
  }

  cursorBefore(): Uint8Array {
    return this.count < this.delivered ? this.start : this.cursor();
  }

  finish(): void {
    if (this.count < this.delivered) throw this.changed();
  }

  private cursor(): Buffer {
    const head = Buffer.alloc(1 + COUNT_BYTES, FORMAT.replay);
    head.writeUIntLE(this.count, 1, COUNT_BYTES);
    return Buffer.concat([head, this.hash.copy().digest().subarray(0, DIGEST_BYTES)]);
  }

  private changed(): TrawlError {
    return sourceChanged(
      `The scan of ${this.namespace} was interrupted and cannot resume, because a second reading gave other documents ` +
        "or another order. Scan it again; if only the order varies, with -o mongodb.resume=spool.",
    );
  }
}

export function foreignCursor(): TrawlError {
  return invalidRequest("The cursor is not one of this MongoDB work unit.");
}
