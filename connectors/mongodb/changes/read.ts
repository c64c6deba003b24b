// An interval as rows. The stream says which documents changed, and a query gives each as it is at the interval's end.
// So all rows of one key agree, and their order never matters: not within a transaction, and not when a document moves
// between shards. A stream's own `updateLookup` is slower, differs at each reading, and misses a moved document.
import { ColumnBuilder } from "../../../shared/columns/builder.ts";
import { bufferOf } from "../../../shared/columns/column.ts";
import { UTF8 } from "../../../shared/columns/types.ts";
import { ROW_KIND } from "../../changes.ts";
import type { SourceBatch } from "../../source.ts";
import type { Bson } from "../bson/layout.ts";
import { DocumentDecoder } from "../bson/row-decoder.ts";
import { CATCH_UP_TIMEOUT_MS } from "../options.ts";
import { Batcher } from "../read/batcher.ts";
import { type Reading, readDocuments } from "../read/documents.ts";
import { END_OF_UNIT, FORMAT, foreignCursor, KeyPosition } from "../read/position.ts";
import { idColumnOf, kindOf } from "../schema/mapping.ts";
import { type PinnedTime, timeOf } from "../server/snapshot.ts";
import { namespaceOf } from "../uri.ts";
import { ChangedKeys, EVENTS_A_RUN } from "./changed-keys.ts";
import { readEvents } from "./events.ts";

const [INSERTED, UPDATED, DELETED] = ["+I", "+U", "-D"].map((kind) => Buffer.from(kind));
const NOTHING = Buffer.alloc(0);
const HEAD_BYTES = 5;

/** A cursor: the token after which a run of events starts, and how far that run's documents were delivered. */
interface Place {
  /** Empty in the first run. */
  readonly token: Buffer;
  /** A cursor of a range of `_id`. At its end only the deletions are left. */
  readonly documents: Uint8Array;
}

export async function* readChanges(reading: Reading, cursor: Uint8Array): AsyncGenerator<SourceBatch> {
  const { server, spec, unit, signal, count } = reading;
  const { uri, isSharded, catchUpTimeoutMs = CATCH_UP_TIMEOUT_MS } = spec;
  const [from, to] = (unit.changes ?? []).map(BigInt);
  const rows = new ChangeRows(reading);
  const idColumn = idColumnOf(spec.schema);
  const numbersByValue = idColumn !== undefined && kindOf(idColumn) !== "json";
  let place = parsePlace(cursor);
  let keys = new ChangedKeys(numbersByValue);
  const request = {
    namespace: { database: uri.database, name: uri.collection },
    resumeAfter: place.token.length > 0 ? place.token : undefined,
    clusterTime: (timeOf(spec) as PinnedTime).clusterTime,
    ...{ from, to, isSharded, catchUpTimeoutMs, batchSize: EVENTS_A_RUN },
  };
  for await (const events of readEvents(server, request, signal)) {
    count?.("events", events.length);
    for (const event of events) {
      keys.add(event);
      if (!keys.isFull) continue;
      yield* rows.of(keys, place);
      [keys, place] = [new ChangedKeys(numbersByValue), { token: keys.endToken, documents: NOTHING }];
    }
  }
  if (!keys.isEmpty) yield* rows.of(keys, place);
}

class ChangeRows {
  private readonly decoder: DocumentDecoder;
  private readonly kinds = new ColumnBuilder(UTF8);
  /** Among the selected columns, or -1. */
  private readonly kindIndex: number;

  constructor(private readonly reading: Reading) {
    const { selection, spec } = reading;
    this.kindIndex = selection.fields.findIndex(({ name }) => name === ROW_KIND);
    const fields = selection.fields.filter(({ name }) => name !== ROW_KIND);
    this.decoder = new DocumentDecoder(fields, { ...spec, namespace: namespaceOf(spec.uri) });
  }

  /** The documents that exist, in the order of `_id`, and then one batch with the keys of the others. */
  async *of(keys: ChangedKeys, { token, documents }: Place): AsyncGenerator<SourceBatch> {
    const { decoder, kinds } = this;
    const reading = { ...this.reading, only: keys.query() };
    const { spec } = reading;
    if (documents.length > 0) {
      // An earlier attempt delivered some of the documents, and their keys must not pass for deleted.
      for await (const { bson, starts } of readDocuments({ ...reading, spec: { ...spec, projection: [] } })) {
        for (const start of starts) keys.markFound(bson, start);
      }
    }
    if (Buffer.compare(documents, END_OF_UNIT) !== 0) {
      const position = new NotingPosition(documents, spec.isSharded, (bson, document) =>
        kinds.appendBytes(keys.markFound(bson, document) ? INSERTED : UPDATED),
      );
      const replies = readDocuments(reading, position.after);
      for await (const batch of new Batcher(decoder, position).all(replies)) {
        yield* this.withKinds({ ...batch, next: cursorAt({ token, documents: batch.next }) });
      }
    }
    const { bson, starts } = keys.missing();
    for (const start of starts) {
      decoder.append(bson, start);
      kinds.appendBytes(DELETED);
    }
    const next = cursorAt({ token: keys.endToken, documents: NOTHING });
    yield* this.withKinds({ batch: decoder.finish(), next, nulled: decoder.nulled() });
    decoder.reset();
  }

  private *withKinds(source: SourceBatch): Generator<SourceBatch> {
    const { batch } = source;
    const columns =
      this.kindIndex < 0 ? batch.columns : batch.columns.toSpliced(this.kindIndex, 0, this.kinds.finish());
    yield { ...source, batch: { ...batch, columns } };
    this.kinds.reset();
  }
}

class NotingPosition extends KeyPosition {
  constructor(
    cursor: Uint8Array,
    keysRepeat: boolean,
    private readonly note: (bson: Bson, document: number) => void,
  ) {
    super(cursor, keysRepeat);
  }

  override advance(bson: Bson, document: number): boolean {
    this.note(bson, document);
    return super.advance(bson, document);
  }
}

function cursorAt({ token, documents }: Place): Buffer {
  const head = Buffer.alloc(HEAD_BYTES, FORMAT.changes);
  head.writeUInt32LE(token.length, 1);
  return Buffer.concat([head, token, documents]);
}

function parsePlace(cursor: Uint8Array): Place {
  if (cursor.length === 0) return { token: NOTHING, documents: NOTHING };
  const bytes = bufferOf(cursor);
  const end = bytes.length < HEAD_BYTES ? Number.POSITIVE_INFINITY : HEAD_BYTES + bytes.readUInt32LE(1);
  if (bytes[0] !== FORMAT.changes || end > bytes.length) throw foreignCursor();
  return { token: bytes.subarray(HEAD_BYTES, end), documents: bytes.subarray(end) };
}
