import type { UnitFile } from "../model/unit.ts";
import type { Cell, MetadataRecord } from "./records.ts";

const EMBEDDED_INDEX = "_EMBEDDED_FILE_INDEX";

/** What a manifest or a Java split says of a data file. */
export interface DataFile extends Omit<UnitFile, "uri"> {
  readonly name: string;
  readonly externalPath?: string;
  /** Unknown in files of old releases. */
  readonly retractionCount?: number;
  readonly keyStats?: Cell;
  readonly valueStats?: Cell;
  /** The columns that `valueStats` covers, when not all. */
  readonly statsColumns?: readonly string[];
  /** Its index: the bytes if they are few, and else the name of a file beside it. */
  readonly embeddedIndex?: Cell;
  readonly indexName?: string;
}

export interface LocatedFile extends DataFile {
  readonly uri: string;
}

/** Statistics are the bulk of a manifest, so they are kept only on request. */
export function parseDataFile(record: MetadataRecord, withStats: boolean): DataFile {
  return {
    name: record.text("_FILE_NAME"),
    externalPath: record.optionalText("_EXTERNAL_PATH"),
    size: record.number("_FILE_SIZE"),
    rowCount: record.number("_ROW_COUNT"),
    level: record.number("_LEVEL"),
    schemaId: record.number("_SCHEMA_ID"),
    minSequence: String(record.integer("_MIN_SEQUENCE_NUMBER")),
    maxSequence: String(record.integer("_MAX_SEQUENCE_NUMBER")),
    minKey: record.base64("_MIN_KEY"),
    maxKey: record.base64("_MAX_KEY"),
    firstRowId: record.get("_FIRST_ROW_ID")?.toString(),
    writeColumns: record.optionalTexts("_WRITE_COLS"),
    retractionCount: record.optionalNumber("_DELETE_ROW_COUNT"),
    keyStats: withStats ? record.keep("_KEY_STATS") : undefined,
    valueStats: withStats ? record.keep("_VALUE_STATS") : undefined,
    statsColumns: withStats ? record.optionalTexts("_VALUE_STATS_COLS") : undefined,
    embeddedIndex: withStats && record.get(EMBEDDED_INDEX) !== null ? record.keep(EMBEDDED_INDEX) : undefined,
    indexName: withStats ? record.optionalTexts("_EXTRA_FILES")?.find((name) => name.endsWith(".index")) : undefined,
  };
}

/** Whether it holds one BLOB or vector column for some of the rows of a data-evolution table. */
export function isSideFile({ name }: DataFile): boolean {
  return name.endsWith(".blob") || name.includes(".vector.");
}

export function toUnitFile(file: LocatedFile, keyed: boolean): UnitFile {
  return {
    uri: file.uri,
    size: file.size,
    rowCount: file.rowCount,
    level: file.level,
    schemaId: file.schemaId,
    minSequence: file.minSequence,
    maxSequence: file.maxSequence,
    minKey: keyed ? file.minKey : undefined,
    maxKey: keyed ? file.maxKey : undefined,
    firstRowId: file.firstRowId,
    writeColumns: file.writeColumns,
    deletionVector: file.deletionVector,
    indexUri: file.indexUri,
    snapshotId: file.snapshotId,
  };
}
