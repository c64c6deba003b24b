// What writers say of their columns beside a format's own types. docs/formats/writer-metadata.md has the rules.

import type { DataType } from "../shared/columns/types.ts";
import { TimeZone } from "../shared/columns/values/time-zone.ts";
import { choiceOption, type Options } from "../shared/runtime/options.ts";
import { unsupported } from "./file-fault.ts";

export const WRITER_METADATA = "writer-metadata";

/** For a table format, whose own schema says what the stored values mean. */
export const AS_STORED: Options = { [WRITER_METADATA]: "ignore" };

/** The key of an ORC attribute or an Avro property that holds Spark's name of a type. */
export const SPARK_TYPE = "spark.sql.catalyst.type";

/** The key-value pairs of a file's header or footer. */
export interface KeyValues {
  get(key: string): string | undefined;
}

export function usesWriterMetadata(options: Options): boolean {
  return choiceOption(options, WRITER_METADATA, ["use", "ignore"]) !== "ignore";
}

/** Undefined unless Spark wrote the file. It has written its version since 2.4.6. */
export function sparkVersionOf(metadata: KeyValues): string | undefined {
  const isEarlySpark = metadata.get("org.apache.spark.sql.parquet.row.metadata") !== undefined;
  return metadata.get("org.apache.spark.version") ?? (isEarlySpark ? "2" : undefined);
}

export function writerZone(name: string): TimeZone {
  const zone = TimeZone.named(name);
  if (zone === undefined) throw unsupported(`the time zone ${JSON.stringify(name)}`);
  return zone;
}

export function isInt64(type: DataType): boolean {
  return type.kind === "int" && type.bits === 64 && type.signed;
}

/** Spark stores some types as plain longs. An interval of years and months is an int, and stays a count of months. */
export function withSparkType(stored: DataType, name: unknown): DataType {
  if (!isInt64(stored) || typeof name !== "string") return stored;
  if (name === "timestamp_ntz") return { kind: "timestamp", unit: "us" };
  if (/^interval (day|hour|minute|second)/.test(name)) return { kind: "duration", unit: "us" };
  return /^time\(\d\)$/.test(name) ? { kind: "time", unit: "ns" } : stored;
}
