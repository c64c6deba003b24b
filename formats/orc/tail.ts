// The postscript and footer at the end of a file. Field numbers are those of orc_proto.proto.
import type { InputFile } from "../../shared/storage/storage.ts";
import { damaged, notOfFormat, unsupported } from "../file-fault.ts";
import { FileWindow } from "../file-window.ts";
import type { ByteRange } from "../format.ts";
import { withBytesInMemory } from "../preload.ts";
import { Message } from "./protobuf.ts";
import { ByteStream } from "./streams/byte-stream.ts";
import { type Decompress, loadDecompressor } from "./streams/compression.ts";

const POSTSCRIPT = { footerLength: 1, compression: 2, chunkBytes: 3, version: 4, metadataLength: 5, writerVersion: 6 };
const FOOTER = {
  stripes: 3,
  types: 4,
  metadata: 5,
  rowCount: 6,
  statistics: 7,
  rowIndexStride: 8,
  writer: 9,
  encryption: 10,
  calendar: 11,
  softwareVersion: 12,
};
const STRIPE = { offset: 1, indexLength: 2, dataLength: 3, footerLength: 4, rowCount: 5 };
const METADATA_KEY = 1;
const ENCRYPTION_VARIANTS = 3;
const VARIANT_ROOT = 1;
const JULIAN_GREGORIAN = 1;

const MAGIC = Buffer.from("ORC");
const WRITERS = ["java", "c++", "presto", "go", "trino"] as const;
const FIRST_READ_BYTES = 128 * 1024; // Holds most footers, and all of a small file.
const METADATA_STEP_BYTES = 4 * 1024 * 1024;
const DEFAULT_CHUNK_BYTES = 256 * 1024;

export interface Stripe extends ByteRange {
  readonly index: number;
  readonly footerStart: number;
  readonly hasIndex: boolean;
  readonly firstRow: number;
  readonly rowCount: number;
}

export interface Tail {
  /** Serves what was read with the tail from memory. */
  readonly file: InputFile;
  readonly decompress: Decompress | undefined;
  readonly writer: (typeof WRITERS)[number] | "other";
  readonly isFromSpark: boolean;
  /** Counts the writer's bug fixes; every writer but Java starts at 6. */
  readonly writerVersion: number;
  /** Empty in files of old releases. */
  readonly softwareVersion: string;
  /** Whether days before 1582-10-15 are counted in the Julian calendar. */
  readonly isHybrid: boolean;
  /** The format's preview of version 2 stores short decimals as integers. */
  readonly isPreview: boolean;
  readonly stripes: readonly Stripe[];
  /** Rows in a group of the row index; 0 when there is none. */
  readonly groupRows: number;
  readonly types: readonly Message[];
  readonly encryptedColumns: ReadonlySet<number>;
  readonly stripeStatistics: ByteRange;
  statisticsOf(column: number): Message | undefined;
}

export async function readTail(input: InputFile): Promise<Tail> {
  const start = Math.max(input.size - FIRST_READ_BYTES, 0);
  const file = withBytesInMemory(input, [{ start, bytes: await input.read(start, input.size - start) }]);
  const { postscript, start: footerEnd } = await readPostscript(file);
  const decompress = await loadDecompressor(
    postscript.number(POSTSCRIPT.compression) ?? 0,
    postscript.number(POSTSCRIPT.chunkBytes) ?? DEFAULT_CHUNK_BYTES,
  );
  const footerStart = footerEnd - (postscript.number(POSTSCRIPT.footerLength) ?? 0);
  const statisticsStart = footerStart - (postscript.number(POSTSCRIPT.metadataLength) ?? 0);
  if (statisticsStart < 0) throw damaged("its footer is longer than the file");
  const footer = await readMessage({ file, decompress }, { start: footerStart, end: footerEnd });
  const stripes = stripesOf(footer, statisticsStart);
  const version = postscript.numbers(POSTSCRIPT.version).join(".");
  if (!["", "0.11", "0.12", "1.9999"].includes(version) && stripes.length > 0) {
    throw unsupported(`version ${version} of ORC`);
  }
  const variants = footer.message(FOOTER.encryption)?.messages(ENCRYPTION_VARIANTS) ?? [];
  const writer = WRITERS[footer.number(FOOTER.writer) ?? 0] ?? "other";
  const calendar = footer.number(FOOTER.calendar);
  return {
    file,
    decompress,
    writer,
    isFromSpark: footer
      .messages(FOOTER.metadata)
      .some((item) => item.texts(METADATA_KEY)[0] === "org.apache.spark.version"),
    // Java's library had no other calendar before it began to name one, and the other writers never had this one.
    isHybrid: calendar ? calendar === JULIAN_GREGORIAN : writer === "java",
    writerVersion: postscript.number(POSTSCRIPT.writerVersion) ?? 0,
    softwareVersion: footer.texts(FOOTER.softwareVersion).at(-1) ?? "",
    isPreview: version === "1.9999",
    stripes,
    groupRows: footer.number(FOOTER.rowIndexStride) ?? 0,
    types: footer.messages(FOOTER.types),
    encryptedColumns: new Set(variants.map((variant) => variant.number(VARIANT_ROOT) ?? 0)),
    stripeStatistics: { start: statisticsStart, end: footerStart },
    statisticsOf: (column) => footer.messageAt(FOOTER.statistics, column),
  };
}

export async function readMessage(
  { file, decompress }: Pick<Tail, "file" | "decompress">,
  { start, end }: ByteRange,
): Promise<Message> {
  const stream = new ByteStream(new FileWindow(file, end, METADATA_STEP_BYTES), start, decompress);
  return new Message(await stream.takeMetadata());
}

async function readPostscript(file: InputFile): Promise<{ postscript: Message; start: number }> {
  if (file.size <= MAGIC.length) throw notOfFormat("ORC");
  const [length] = await file.read(file.size - 1, 1);
  const start = file.size - 1 - length;
  if (start < MAGIC.length) throw notOfFormat("ORC");
  const bytes = await file.read(start, length);
  // Hive 0.11 wrote the magic only at the start of the file.
  if (!MAGIC.equals(bytes.subarray(-MAGIC.length)) && !MAGIC.equals(await file.read(0, MAGIC.length))) {
    throw notOfFormat("ORC");
  }
  return { postscript: new Message(bytes), start };
}

function stripesOf(footer: Message, dataEnd: number): Stripe[] {
  const stripes: Stripe[] = [];
  let firstRow = 0;
  for (const [index, stripe] of footer.messages(FOOTER.stripes).entries()) {
    const get = (name: keyof typeof STRIPE): number => stripe.number(STRIPE[name]) ?? 0;
    const start = get("offset");
    const footerStart = start + get("indexLength") + get("dataLength");
    const end = footerStart + get("footerLength");
    if (start < (stripes.at(-1)?.end ?? 0) || end <= start || end > dataEnd) {
      throw damaged(`stripe ${index} overlaps another part of the file`);
    }
    const rowCount = get("rowCount");
    stripes.push({ index, start, footerStart, end, hasIndex: get("indexLength") > 0, firstRow, rowCount });
    firstRow += rowCount;
  }
  if (firstRow !== (footer.number(FOOTER.rowCount) ?? firstRow))
    throw damaged("its stripes do not add up to its row count");
  return stripes;
}
