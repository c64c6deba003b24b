// Small sources for tests of loading, and a view of what a load left behind.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type ColumnSource, parquetWriteBuffer } from "hyparquet-writer";
import { openStorage } from "../../shared/storage/open-storage.ts";
import { scratchFolder } from "../../testing/processes.ts";
import { runPython } from "../../testing/python.ts";

export function scratchFile(name: string, content: string | Uint8Array): string {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

export function csv(...lines: string[]): string {
  return scratchFile("rows.csv", `${lines.join("\n")}\n`);
}

/** A Parquet file of the result of a DuckDB query. */
export async function queried(sql: string): Promise<string> {
  const path = join(scratchFolder(), "rows.parquet");
  const script = `import sys, duckdb
duckdb.connect(config={"autoinstall_known_extensions": False}).sql(sys.argv[1]).to_parquet(sys.argv[2])`;
  await runPython(["-c", script, sql, path]);
  return path;
}

/** A Parquet file with the columns `id`, from 0, and `image`. */
export function images(cells: (string | null)[] | (Uint8Array | null)[]): string {
  const type = cells.some((cell) => typeof cell === "string") ? "STRING" : "BYTE_ARRAY";
  const columnData = [
    { name: "id", type: "INT32", data: [...cells.keys()] },
    { name: "image", type, data: cells },
  ] satisfies ColumnSource[];
  return scratchFile("images.parquet", new Uint8Array(parquetWriteBuffer({ columnData })));
}

/** As Java's BlobDescriptor serializes. */
export function descriptor(uri: string, offset: number, length: number): Uint8Array {
  const size = Uint32Array.of(Buffer.byteLength(uri));
  const range = BigInt64Array.of(BigInt(offset), BigInt(length));
  return Buffer.concat([
    Buffer.from("\x02CSEDBOLB"),
    Buffer.from(size.buffer),
    Buffer.from(uri),
    Buffer.from(range.buffer),
  ]);
}

/** Every file of a table with its version, hidden ones too. */
export async function filesOf(table: string, options: Record<string, string> = {}): Promise<string[]> {
  const storage = openStorage({ options, signal: new AbortController().signal });
  const { files } = await storage.list(table, { recursive: true });
  return files.map(({ uri, etag }) => `${uri.slice(table.length + 1)} ${etag}`);
}

export function storedOptions(table: string): Record<string, string> {
  return JSON.parse(readFileSync(join(table, "schema/schema-0"), "utf8")).options;
}
