// The structs and fields that trawl uses of https://github.com/apache/parquet-format/blob/master/src/main/thrift/parquet.thrift
import {
  binary,
  bool,
  contested,
  i8,
  i32,
  i64,
  list,
  packedList,
  string,
  struct,
  union,
  type ValueOf,
  writeOnly,
} from "./thrift.ts";

export const Repetition = { REQUIRED: 0, OPTIONAL: 1, REPEATED: 2 } as const;
export const PageType = { DATA: 0, INDEX: 1, DICTIONARY: 2, DATA_V2: 3 } as const;
/** ConvertedType, the annotations that came before logical types. Each `_8` is followed by 16, 32 and 64 bits. */
export const Converted = {
  UTF8: 0,
  MAP: 1,
  MAP_KEY_VALUE: 2,
  LIST: 3,
  ENUM: 4,
  DECIMAL: 5,
  DATE: 6,
  TIME_MILLIS: 7,
  TIME_MICROS: 8,
  TIMESTAMP_MILLIS: 9,
  TIMESTAMP_MICROS: 10,
  UINT_8: 11,
  INT_8: 15,
  JSON: 19,
  BSON: 20,
  INTERVAL: 21,
} as const;

const EMPTY = struct({});
const TIME_TYPE = struct({
  isAdjustedToUtc: [1, bool],
  unit: [2, union({ ms: [1, EMPTY], us: [2, EMPTY], ns: [3, EMPTY] })],
});

const LOGICAL_TYPE = union({
  string: [1, EMPTY],
  map: [2, EMPTY],
  list: [3, EMPTY],
  enum: [4, EMPTY],
  decimal: [5, struct({ scale: [1, i32], precision: [2, i32] })],
  date: [6, EMPTY],
  time: [7, TIME_TYPE],
  timestamp: [8, TIME_TYPE],
  integer: [10, struct({ bitWidth: [1, i8], isSigned: [2, bool] })],
  null: [11, EMPTY],
  json: [12, EMPTY],
  bson: [13, EMPTY],
  uuid: [14, EMPTY],
  float16: [15, EMPTY],
  variant: [16, struct({ specificationVersion: [1, i8] })],
  geometry: [17, struct({ crs: [1, string] })],
  geography: [18, struct({ crs: [1, string], algorithm: [2, i32] })],
});

const SCHEMA_ELEMENT = struct({
  type: [1, i32],
  typeLength: [2, i32],
  repetitionType: [3, i32],
  name: [4, string],
  numChildren: [5, i32],
  convertedType: [6, i32],
  scale: [7, i32],
  precision: [8, i32],
  fieldId: [9, i32],
  logicalType: [10, LOGICAL_TYPE],
});

const STATISTICS = struct({
  max: [1, binary],
  min: [2, binary],
  nullCount: [3, i64],
  maxValue: [5, binary],
  minValue: [6, binary],
  isMaxValueExact: [7, bool],
  isMinValueExact: [8, bool],
});

const COLUMN_META_DATA = struct({
  type: [1, i32],
  encodings: [2, writeOnly(list(i32))],
  pathInSchema: [3, writeOnly(list(string))],
  codec: [4, i32],
  numValues: [5, i64],
  totalUncompressedSize: [6, i64],
  totalCompressedSize: [7, i64],
  dataPageOffset: [9, i64],
  dictionaryPageOffset: [11, i64],
  statistics: [12, STATISTICS],
  bloomFilterOffset: [14, contested(i64)],
  bloomFilterLength: [15, contested(i32)],
});

export const COLUMN_CHUNK = struct({
  filePath: [1, string],
  fileOffset: [2, writeOnly(i64)],
  metaData: [3, COLUMN_META_DATA],
  offsetIndexOffset: [4, i64],
  offsetIndexLength: [5, i32],
  columnIndexOffset: [6, i64],
  columnIndexLength: [7, i32],
  cryptoMetadata: [8, EMPTY],
  encryptedColumnMetadata: [9, binary],
});

const ROW_GROUP = struct({
  columns: [1, packedList(COLUMN_CHUNK)],
  totalByteSize: [2, writeOnly(i64)],
  numRows: [3, i64],
  fileOffset: [5, writeOnly(i64)],
  totalCompressedSize: [6, writeOnly(i64)],
});

const COLUMN_ORDER = union({ typeOrder: [1, EMPTY], ieee754TotalOrder: [2, EMPTY] });

export const FILE_META_DATA = struct({
  version: [1, writeOnly(i32)],
  schema: [2, list(SCHEMA_ELEMENT)],
  numRows: [3, i64],
  rowGroups: [4, list(ROW_GROUP)],
  keyValueMetadata: [5, list(struct({ key: [1, string], value: [2, binary] }))],
  createdBy: [6, string],
  columnOrders: [7, list(COLUMN_ORDER)],
});

const DATA_PAGE_HEADER = struct({
  numValues: [1, i32],
  encoding: [2, i32],
  definitionLevelEncoding: [3, i32],
  repetitionLevelEncoding: [4, i32],
});

const DATA_PAGE_HEADER_V2 = struct({
  numValues: [1, i32],
  encoding: [4, i32],
  definitionLevelsByteLength: [5, i32],
  repetitionLevelsByteLength: [6, i32],
  isCompressed: [7, bool],
});

export const PAGE_HEADER = struct({
  type: [1, i32],
  uncompressedPageSize: [2, i32],
  compressedPageSize: [3, i32],
  crc: [4, i32],
  dataPageHeader: [5, DATA_PAGE_HEADER],
  dictionaryPageHeader: [7, struct({ numValues: [1, i32], encoding: [2, i32] })],
  dataPageHeaderV2: [8, DATA_PAGE_HEADER_V2],
});

export const BLOOM_FILTER_HEADER = struct({
  numBytes: [1, i32],
  algorithm: [2, union({ block: [1, EMPTY] })],
  hash: [3, union({ xxHash: [1, EMPTY] })],
  compression: [4, union({ none: [1, EMPTY] })],
});

const PAGE_LOCATION = struct({ offset: [1, i64], compressedPageSize: [2, i32], firstRowIndex: [3, i64] });

export const OFFSET_INDEX = struct({ pageLocations: [1, list(PAGE_LOCATION)] });

export const COLUMN_INDEX = struct({
  nullPages: [1, list(bool)],
  minValues: [2, list(binary)],
  maxValues: [3, list(binary)],
  nullCounts: [5, list(i64)],
});

export type LogicalType = ValueOf<typeof LOGICAL_TYPE>;
export type SchemaElement = ValueOf<typeof SCHEMA_ELEMENT>;
export type ChunkStatistics = ValueOf<typeof STATISTICS>;
export type ColumnMetaData = ValueOf<typeof COLUMN_META_DATA>;
export type ColumnChunk = ValueOf<typeof COLUMN_CHUNK>;
export type RowGroupMetaData = ValueOf<typeof ROW_GROUP>;
export type ColumnOrder = ValueOf<typeof COLUMN_ORDER>;
export type FileMetaData = ValueOf<typeof FILE_META_DATA>;
export type StoredPageHeader = ValueOf<typeof PAGE_HEADER>;
