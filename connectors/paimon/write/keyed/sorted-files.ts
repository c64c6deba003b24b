// The data files of a table with a primary key.
import { openParquetWriter } from "../../../../formats/parquet/write.ts";
import type { Batch } from "../../../../shared/columns/column.ts";
import { extremeRows } from "../../../../shared/columns/compute/extremes.ts";
import { INT64 } from "../../../../shared/columns/types.ts";
import { ConstantColumn } from "../../../../shared/columns/values/scalar.ts";
import { baseName } from "../../../../shared/storage/uri.ts";
import { type PartitionFile, writePartitioned } from "../../../partitioned-files.ts";
import type { BucketId } from "../../metadata/manifests.ts";
import { encodeKey } from "../../model/keys.ts";
import { keyFields } from "../../model/schema.ts";
import { SEQUENCE_NUMBER, VALUE_KIND } from "../../model/system-fields.ts";
import { toField } from "../../model/types.ts";
import { keyAt } from "../../read/merge/key-range.ts";
import type { AttemptFiles } from "../attempt-files.ts";
import { writeSettings } from "../options.ts";
import { StatsCollector } from "../statistics.ts";
import { recordFields } from "./records.ts";
import type { SortedRecords } from "./write-buffer.ts";

/** What Java adds to a column's id for its `_KEY_` column. */
const KEY_ID_START = 2 ** 30 - 1;
/** Java's, whatever the table's mode. */
const KEY_STATS = { "metadata.stats-mode": "truncate(128)" };

export interface RunPlace extends BucketId {
  readonly level: number;
  /** The sequence number of every record, in place of its own. */
  readonly sequence?: number;
}

/** Writes one sorted run, in files of the table's target size, and adds them to `files.groups`. The caller settles `files`. */
export function writeRun(files: AttemptFiles, place: RunPlace, records: SortedRecords): Promise<void> {
  const { schema, options } = files.spec;
  return writePartitioned(records, {
    fields: recordFields(schema).map(toField),
    keys: [],
    fileBytes: writeSettings(schema, options).fileBytes,
    nameOf: () => place.partition,
    open: () => openFile(files, place),
  });
}

async function openFile(files: AttemptFiles, { partition, bucket, level, sequence }: RunPlace): Promise<PartitionFile> {
  const { schema, options } = files.spec;
  const keys = keyFields(schema);
  const keyIndexes = keys.map((key) => schema.fields.indexOf(key));
  const keyColumns = keys.map(({ id, name, type }) => ({ id: KEY_ID_START + id, name: `_KEY_${name}`, type }));
  const fields = [...keyColumns, SEQUENCE_NUMBER, VALUE_KIND, ...schema.fields].map(toField);
  const output = await files.create({ partition, bucket }, "parquet");
  const parquet = await openParquetWriter(fields, output, { compression: "zstd", int96: true });
  const keyStats = new StatsCollector(keyColumns, KEY_STATS);
  const valueStats = new StatsCollector(schema.fields, options);
  const fixedSequence = sequence === undefined ? undefined : new ConstantColumn(INT64, BigInt(sequence));
  const sorted = {
    bucket,
    level,
    minKey: "",
    maxKey: "",
    minSequence: Infinity,
    maxSequence: -Infinity,
    retractions: 0,
  };
  return {
    get size() {
      return parquet.size;
    },
    async write({ rowCount, columns }: Batch) {
      const values = columns.slice(0, -2);
      const [ownSequence, kinds] = columns.slice(-2);
      const key = keyIndexes.map((index) => values[index]);
      const numbers = fixedSequence?.ofLength(rowCount) ?? ownSequence;
      const [least, greatest] = (fixedSequence ? [0, 0] : extremeRows(numbers)).map((row) => keyAt([numbers], row)[0]);
      sorted.minSequence = Math.min(sorted.minSequence, Number(least));
      sorted.maxSequence = Math.max(sorted.maxSequence, Number(greatest));
      sorted.minKey ||= encodeKey(keyAt(key, 0), schema);
      sorted.maxKey = encodeKey(keyAt(key, rowCount - 1), schema);
      for (let row = 0; row < rowCount; row++) sorted.retractions += kinds.values[row] & 1;
      keyStats.add(key);
      valueStats.add(values);
      await parquet.write({ rowCount, columns: [...key, numbers, kinds, ...values] });
      await files.pulse();
    },
    async finish() {
      await parquet.finish();
      await files.finishSoon(output);
      files.groups.push({
        name: baseName(output.uri),
        size: output.size,
        rowCount: parquet.rowCount,
        partition,
        sorted: { ...sorted, keyStats: files.ifRoom(keyStats.finish()) },
        stats: files.ifRoom(valueStats.finish()),
        blobs: [],
      });
    },
  };
}
