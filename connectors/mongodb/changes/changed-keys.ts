// The distinct `_id`s of a run of events.
import type { Document } from "mongodb";
import { notSupported } from "../../../shared/runtime/errors.ts";
import { type Identity, identityOf, idValueOf, onlyId } from "../bson/key.ts";
import { Bson, type Documents } from "../bson/layout.ts";
import { type ChangeEvent, tokenOf } from "./events.ts";

/** A cursor names a run by its start, so these two must stay as they are. */
export const EVENTS_A_RUN = 10_000;
const KEY_BYTES_A_RUN = 4 * 1024 * 1024;

export class ChangedKeys {
  private readonly keys = new Map<Identity, { event: ChangeEvent; isFound: boolean }>();
  private last: ChangeEvent | undefined;
  private eventCount = 0;
  private keyBytes = 0;

  /** `numbersByValue` is for a key column in which the int 1 and the double 1.0 are the same. */
  constructor(private readonly numbersByValue: boolean) {}

  get isEmpty(): boolean {
    return this.eventCount === 0;
  }

  get isFull(): boolean {
    return this.eventCount >= EVENTS_A_RUN || this.keyBytes >= KEY_BYTES_A_RUN;
  }

  /** Where the next run starts. */
  get endToken(): Buffer {
    return tokenOf(this.last as ChangeEvent);
  }

  add(event: ChangeEvent): void {
    const identity = identityOf(event.bson, event.key, this.numbersByValue);
    const known = this.keys.get(identity);
    // The event that is kept is an insert only if all are.
    if (known === undefined) this.keys.set(identity, { event, isFound: false });
    else if (!event.isInsert) known.event = event;
    this.last = event;
    this.eventCount++;
    this.keyBytes += event.bson.int32(event.key);
  }

  /** The query for their documents. */
  query(): Document {
    const $in = Array.from(this.keys.values(), ({ event }) => idValueOf(event.bson, event.key));
    if ($in.includes(undefined)) {
      throw notSupported("A document changed whose _id no query can name, such as a date after the year 275760.");
    }
    return { _id: { $in } };
  }

  /**
   * Notes that a document exists, and tells whether it was only inserted. After any other event a target may hold another
   * version, from a copy that outlasted its snapshot or from the shard that the document left.
   */
  markFound(bson: Bson, document: number): boolean {
    const known = this.keys.get(identityOf(bson, document, this.numbersByValue));
    if (known === undefined) return false;
    known.isFound = true;
    return known.event.isInsert;
  }

  /** For each key that was not found, a document that holds only its `_id`. */
  missing(): Documents {
    const starts: number[] = [];
    const documents: Buffer[] = [];
    let size = 0;
    for (const { event, isFound } of this.keys.values()) {
      if (isFound) continue;
      const document = onlyId(event.bson, event.key);
      documents.push(document);
      starts.push(size);
      size += document.length;
    }
    return { bson: new Bson(Buffer.concat(documents)), starts };
  }
}
