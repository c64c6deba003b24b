import { damaged } from "../file-fault.ts";
import type { ByteRange } from "../format.ts";
import { fetchTogether, withBytesInMemory } from "../preload.ts";
import type { Message } from "./protobuf.ts";
import { readMessage, type Stripe, type Tail } from "./tail.ts";

const STRIPE_FOOTER = { streams: 1, encodings: 2, writerTimeZone: 3 };
const STREAM = { kind: 1, column: 2, length: 3 };
const ENCODING = { kind: 1, dictionarySize: 2 };
const INDEX_ENTRIES = 1;
export const ENTRY = { positions: 1, statistics: 2 };
const STREAM_KINDS = { present: 0, data: 1, length: 2, dictionary: 3, secondary: 5, rowIndex: 6, bloomFilter: 8 };

export type StreamKind = keyof typeof STREAM_KINDS;

export interface ColumnEncoding {
  readonly isDictionary: boolean;
  readonly dictionarySize: number;
  readonly runVersion: 1 | 2;
}

/** What a stripe's footer says: where each stream lies and how each column is encoded. */
export class StripeLayout {
  readonly writerTimeZone: string | undefined;
  private readonly streams = new Map<string, ByteRange>();

  constructor(
    readonly stripe: Stripe,
    private readonly footer: Message,
  ) {
    this.writerTimeZone = footer.texts(STRIPE_FOOTER.writerTimeZone).at(-1);
    let start = stripe.start;
    for (const stream of footer.messages(STRIPE_FOOTER.streams)) {
      const end = start + (stream.number(STREAM.length) ?? 0);
      this.streams.set(`${stream.number(STREAM.column) ?? 0} ${stream.number(STREAM.kind) ?? 0}`, { start, end });
      start = end;
    }
    if (start > stripe.footerStart) throw damaged(`the streams of stripe ${stripe.index} run past its end`);
  }

  streamOf(column: number, kind: StreamKind): ByteRange | undefined {
    return this.streams.get(`${column} ${STREAM_KINDS[kind]}`);
  }

  encodingOf(column: number): ColumnEncoding {
    const encoding = this.footer.messageAt(STRIPE_FOOTER.encodings, column);
    const kind = encoding?.number(ENCODING.kind) ?? 0;
    if (encoding === undefined || kind > 3) throw damaged(`stripe ${this.stripe.index} has no encoding for a column`);
    const dictionarySize = encoding.number(ENCODING.dictionarySize) ?? 0;
    return { isDictionary: kind % 2 === 1, dictionarySize, runVersion: kind < 2 ? 1 : 2 };
  }
}

/** For each group of rows in a stripe, the statistics of some columns and where the group starts in their streams. */
export type RowIndex = Map<number, (group: number) => Message | undefined>;

/** Leaves out the columns that have no complete index. Bloom filters are stored in the same way, one for each group. */
export async function readRowIndex(
  tail: Tail,
  layout: StripeLayout,
  columns: readonly number[],
  kind: "rowIndex" | "bloomFilter" = "rowIndex",
): Promise<RowIndex> {
  const groupCount = Math.ceil(layout.stripe.rowCount / tail.groupRows);
  const stored = columns.flatMap((column) => {
    const range = layout.streamOf(column, kind);
    return range ? [{ column, ...range }] : [];
  });
  const file = withBytesInMemory(tail.file, await fetchTogether(tail.file, stored));
  const indexes: RowIndex = new Map();
  for (const range of stored) {
    const index = await readMessage({ file, decompress: tail.decompress }, range);
    if (index.count(INDEX_ENTRIES) !== groupCount) continue;
    indexes.set(range.column, (group) => index.messageAt(INDEX_ENTRIES, group));
  }
  return indexes;
}
