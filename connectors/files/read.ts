import type { Access } from "../../shared/storage/open-storage.ts";
import type { ReadTask, SourceBatch } from "../source.ts";
import { readListing } from "./listing.ts";
import { decoderFor, explainMissing, openEach } from "./open-file.ts";
import { parseOptions } from "./options.ts";
import { FileColumns } from "./projection.ts";
import { checkVersion, decodeCursor, encodeCursor, type FilesSpec, type FilesUnit } from "./spec.ts";

export async function* readUnit(task: ReadTask<FilesSpec, FilesUnit>, access: Access): AsyncGenerator<SourceBatch> {
  const { format, implied, fileFields } = checkVersion("plan", task.spec);
  const { files } = checkVersion("unit", task.unit, 2);
  const { selection } = task;
  const cursor = decodeCursor(task.cursor);
  if (format === "listing") return yield* readListing(files, cursor, selection.fields);

  const options = { ...access.options, ...implied };
  const decoder = await decoderFor(task.spec, { ...access, options });
  const known = new FileColumns(fileFields);
  const { checksStored } = parseOptions(options);
  let index = cursor.file - 1;
  try {
    for await (const [file, opened] of openEach(files.slice(cursor.file), decoder)) {
      index++;
      const fitted = known.fit(file, opened.fields);
      const predicate = fitted.predicate(selection.predicate);
      if (predicate.kind === "constant" && !predicate.value) continue;
      const { columns, apply } = fitted.project(selection.fields, checksStored);
      const { range, rows } = file;
      const from = (index === cursor.file ? cursor.position : undefined) ?? (rows && { row: rows.first });
      const request = { columns, predicate, dropsRows: true, range, from, endRow: rows?.end };
      for await (const { batch, next } of opened.read(request)) {
        yield { batch: apply(batch), next: encodeCursor({ file: index, position: next }) };
      }
    }
  } catch (error) {
    explainMissing(error);
  }
}
