import type { TableInput } from "../../query/engine/engine.ts";
import { BatchBuilder } from "../../shared/columns/builder.ts";
import { type Batch, byteSize } from "../../shared/columns/column.ts";
import type { Field } from "../../shared/columns/types.ts";

const MOST_BYTES = 16 * 1024 * 1024;

/** Takes a scan's first rows, which for most aggregates are all, and then gives `use` an input of the whole scan. */
export async function* afterReadingAhead<Item>(
  input: TableInput,
  fields: readonly Field[],
  use: (input: TableInput) => AsyncIterable<Item>,
): AsyncGenerator<Item> {
  const batches = (async function* () {
    yield* input(fields.map((_, column) => column));
  })();
  const held: Batch[] = [];
  try {
    let next = await batches.next();
    for (let bytes = 0; !next.done; next = await batches.next()) {
      bytes += byteSize(next.value.columns);
      if (bytes > MOST_BYTES) break;
      const copy = new BatchBuilder(fields);
      copy.appendRange(next.value, 0, next.value.rowCount);
      held.push(copy.finish());
    }
    if (!next.done) held.push(next.value);
    yield* use(async function* (wanted) {
      for (const part of [held.splice(0), batches]) {
        for await (const { rowCount, columns } of part) yield { rowCount, columns: wanted.map((i) => columns[i]) };
      }
    });
  } finally {
    // It does not wait for a batch that nobody needs any more.
    batches.return().catch(() => {});
  }
}
