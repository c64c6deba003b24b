// A unit becomes one sorted run at level 0 in each bucket that it has rows for. All its records have one sequence
// number, which is above those of the units before it.
import type { Batch } from "../../../../shared/columns/column.ts";
import { groupRows } from "../../../../shared/columns/compute/group-rows.ts";
import { scalarAt } from "../../../../shared/columns/values/scalar.ts";
import { limitExceeded } from "../../../../shared/runtime/errors.ts";
import type { WriteTask } from "../../../target.ts";
import type { BucketId } from "../../metadata/manifests.ts";
import { encodeRow } from "../../model/binary-row-writer.ts";
import { partitionFields, type TableSchema } from "../../model/schema.ts";
import type { PaimonField } from "../../model/types.ts";
import { AttemptFiles } from "../attempt-files.ts";
import { writeSettings } from "../options.ts";
import { branchSpecOf, NO_NULLS, type WritableHome, type WriteReceipt, type WriteSpec } from "../spec.ts";
import { bucketsOf } from "./bucket-hash.ts";
import { recordMaker } from "./records.ts";
import { bucketCountOf, bucketKeyOf, MAX_BUCKETS } from "./rules.ts";
import { writeRun } from "./sorted-files.ts";
import { WriteBuffer } from "./write-buffer.ts";

export async function writeKeyedUnit(
  task: WriteTask<WriteSpec>,
  batches: AsyncIterable<Batch>,
  home: WritableHome,
): Promise<WriteReceipt> {
  const { spec, pulse } = task;
  const files = new AttemptFiles(task, home);
  const makeRecords = recordMaker(spec, task.fields);
  const buckets = new BucketNumbers(spec.schema);
  const buffer = new WriteBuffer(branchSpecOf(spec), writeSettings(spec.schema, spec.options).bufferBytes, pulse);
  const sequence = (spec.firstSequence ?? 0) + task.unit;
  let rows = 0;
  try {
    for await (const batch of batches) {
      rows += batch.rowCount;
      const records = makeRecords(batch);
      if (records.rowCount > 0) await buffer.add(records, buckets.of(records));
    }
    for (const [number, records] of buffer.finish()) {
      await writeRun(files, { ...buckets.ids[number], level: 0, sequence }, records);
    }
    await files.settle();
    return { v: 3, groups: files.groups, nulls: NO_NULLS, rows };
  } catch (error) {
    await files.discard();
    throw error;
  } finally {
    buffer.close();
  }
}

/** Numbers the buckets, of all partitions, that a unit meets. */
class BucketNumbers {
  readonly ids: BucketId[] = [];
  /** For each partition and each of its buckets, the number, or -1. */
  private readonly numbers = new Map<string, Int32Array>();

  constructor(private readonly schema: TableSchema) {}

  of({ columns, rowCount }: Batch): Int32Array {
    const { schema } = this;
    const columnsOf = (fields: readonly PaimonField[]) => fields.map((field) => columns[schema.fields.indexOf(field)]);
    const typesOf = (fields: readonly PaimonField[]) => fields.map(({ type }) => type);
    const bucketKey = bucketKeyOf(schema);
    const buckets = bucketsOf(columnsOf(bucketKey), typesOf(bucketKey), bucketCountOf(schema));
    const partitionKey = partitionFields(schema);
    const keys = columnsOf(partitionKey);
    for (const rows of keys.length === 0 ? [undefined] : groupRows(keys, rowCount)) {
      const values = keys.map((key) => scalarAt(key, rows?.[0] ?? 0));
      this.number(encodeRow(values, typesOf(partitionKey)).toString("base64"), buckets, rows);
    }
    return buckets;
  }

  /** Replaces the buckets of those rows, or of all, by their numbers. */
  private number(partition: string, buckets: Int32Array, rows: Int32Array | undefined): void {
    const numbers = this.numbers.get(partition) ?? new Int32Array(bucketCountOf(this.schema)).fill(-1);
    this.numbers.set(partition, numbers);
    for (let i = 0; i < (rows ?? buckets).length; i++) {
      const row = rows === undefined ? i : rows[i];
      const bucket = buckets[row];
      if (numbers[bucket] < 0) numbers[bucket] = this.ids.push({ partition, bucket }) - 1;
      buckets[row] = numbers[bucket];
    }
    if (this.ids.length <= MAX_BUCKETS) return;
    throw limitExceeded(
      `One unit has rows for more than ${MAX_BUCKETS} buckets, counting those of each partition. ` +
        "Use fewer partitions or buckets, or load the source in parts.",
    );
  }
}
