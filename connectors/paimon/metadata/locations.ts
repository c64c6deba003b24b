import type { Scalar } from "../../../shared/columns/values/scalar.ts";
import { TimeZone } from "../../../shared/columns/values/time-zone.ts";
import { cached } from "../../../shared/runtime/cached.ts";
import { notSupported } from "../../../shared/runtime/errors.ts";
import type { Options } from "../../../shared/runtime/options.ts";
import { joinUri } from "../../../shared/storage/uri.ts";
import { decodeRow } from "../model/binary-row.ts";
import { describePartition } from "../model/partition.ts";
import { partitionFields, type TableSchema } from "../model/schema.ts";
import { isEnabled, storedChoice } from "../model/stored-options.ts";
import type { PaimonField } from "../model/types.ts";
import type { PaimonUnit } from "../model/unit.ts";
import { BLANK, internalText, javaText } from "../read/casts/java-text.ts";

/** Where a table with `bucket=-2` keeps what has not been given a bucket yet. */
export const POSTPONE_BUCKET = -2;

// biome-ignore lint/suspicious/noControlCharactersInRegex: Java escapes these.
const ESCAPED = /[\x00-\x1f\x7f"#%'*/:=?\\{}[\]^]/g;

export interface Partition {
  /** Equal for equal values, in any branch. */
  readonly key: string;
  readonly values: readonly Scalar[];
  readonly described: PaimonUnit["partition"];
}

/** Manifests hold no directories, so this spells them again as the writer did. */
export class Locations {
  private readonly fields: readonly PaimonField[];
  private readonly zone: TimeZone;
  private readonly partitions = new Map<string, Partition>();
  private readonly folders = new Map<Partition, string>();

  constructor(
    private readonly root: string,
    private readonly schema: TableSchema,
    private readonly options: Options,
    timeZone: string,
  ) {
    this.fields = partitionFields(schema);
    this.zone = new TimeZone(timeZone);
  }

  partition(base64: string): Partition {
    return cached(this.partitions, base64, () => {
      const types = this.fields.map(({ type }) => type);
      const values = decodeRow(Buffer.from(base64, "base64"), types);
      const described = describePartition(this.schema, values);
      return { key: JSON.stringify(described), values, described };
    });
  }

  bucketFolder(partition: Partition, bucket: number): string {
    const folder = cached(this.folders, partition, () => {
      const names = this.fields.map(
        (field, i) => `${escapeName(field.name)}=${escapeName(this.spell(field, partition.values[i]))}`,
      );
      return joinUri(this.root, ...dataDirectory(this.options), ...names);
    });
    return `${folder}/bucket-${bucket === POSTPONE_BUCKET ? "postpone" : bucket}`;
  }

  /** Each column's value as a catalog lists it. */
  spelled({ values }: Partition): Record<string, string> {
    return Object.fromEntries(this.fields.map((field, i) => [field.name, this.spell(field, values[i])]));
  }

  indexFolder(partition: Partition, bucket: number): string {
    const besideData = isEnabled(this.options, "index-file-in-data-file-dir");
    return besideData ? this.bucketFolder(partition, bucket) : joinUri(this.root, "index");
  }

  private spell(field: PaimonField, value: Scalar): string {
    const legacy = storedChoice(this.options, "partition.legacy-name", "true") === "true";
    let text = "";
    if (value !== null) text = legacy ? this.legacyText(field, value) : javaText(value, field.type, this.zone);
    return BLANK.test(text) ? (this.options["partition.default-name"] ?? "__DEFAULT_PARTITION__") : text;
  }

  private legacyText({ name, type }: PaimonField, value: Scalar): string {
    if (type.root !== "BINARY" && type.root !== "VARBINARY") return internalText(value, type, this.zone);
    throw notSupported(
      `With partition.legacy-name, Java names the folders of binary partition column ${name} at random.`,
    );
  }
}

/** The folders between a table's root and its partitions. */
export function dataDirectory(options: Options): string[] {
  return options["data-file.path-directory"]?.split("/").filter((name) => name !== "") ?? [];
}

export function fileUri(folder: string, file: { readonly name: string; readonly externalPath?: string }): string {
  return file.externalPath === undefined ? `${folder}/${file.name}` : fromJavaPath(file.externalPath);
}

/** A path as Java prints it, as a storage URI. Java does not percent-encode these. */
export function fromJavaPath(path: string): string {
  return path.replace(/^file:\/+/i, "/").replace(/^s3[an]?:\/\//i, "s3://");
}

function escapeName(text: string): string {
  return text.replace(ESCAPED, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`);
}
