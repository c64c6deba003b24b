import { FORMAT_ADVICE } from "../../../../formats/file-fault.ts";
import type { FormatFile } from "../../../../formats/format.ts";
import { loadFormat } from "../../../../formats/registry.ts";
import { AS_STORED } from "../../../../formats/writer-metadata.ts";
import { corruptData, hasCode, notSupported } from "../../../../shared/runtime/errors.ts";
import type { InputFile } from "../../../../shared/storage/storage.ts";
import { dataFileFields } from "../../model/key-columns.ts";
import { orderingColumns } from "../../model/precision.ts";
import { schemaOf } from "../../model/spec.ts";
import { storedChoice } from "../../model/stored-options.ts";
import { dataFormatOf, type ReadMode, type UnitFile } from "../../model/unit.ts";
import { farTimestamp } from "../far-timestamps.ts";
import type { UnitScan } from "../scan.ts";
import { schemaNameOf, withSchemaNames } from "./schema-names.ts";

/** These would take two different timestamps beyond the same end of a unit for no change. */
const COMPARING: readonly ReadMode[] = ["diff", "pairs", "net"];

/** A data file in any format, with its columns under the names of the schema that it was written with. */
export async function openContents(scan: UnitScan, file: UnitFile, input: InputFile): Promise<FormatFile> {
  const name = dataFormatOf(file.uri);
  if (name === undefined) {
    const extension = file.uri.slice(file.uri.lastIndexOf(".") + 1);
    throw notSupported(
      `${file.uri} is in the format "${extension}"; trawl reads Parquet, ORC, Avro, JSON and CSV tables.`,
    );
  }
  const planned = dataFileFields(schemaOf(scan.branch, file));
  const onFarTimestamp = (column: string): void => noteFarTimestamp(scan, file, schemaNameOf(column, planned));
  if (name === "json" || name === "csv") {
    return (await import("../text/open.ts")).openTextFile(scan, file, input, name, onFarTimestamp);
  }
  const how = { options: AS_STORED, planned, ofTable: { onFarTimestamp } };
  const contents = await (await loadFormat(name)).open(input, how).catch(withoutFormatAdvice);
  const isCaseSensitive = storedChoice(scan.branch.options, "case-sensitive", "false") === "true";
  return withSchemaNames(contents, planned, isCaseSensitive);
}

/** A table takes no such option. */
function withoutFormatAdvice(error: unknown): never {
  throw hasCode(error, "CORRUPT_DATA") ? corruptData(error.message.replace(FORMAT_ADVICE, "")) : error;
}

/** Fails at once where the nearest value that fits could lead to wrong rows. */
function noteFarTimestamp({ branch, unit, farColumns }: UnitScan, file: UnitFile, column: string): void {
  const written = schemaOf(branch, file).fields.find(({ name }) => name === column || `_KEY_${name}` === column);
  const wanted = branch.schema.fields.find(({ id }) => id === written?.id);
  if (written === undefined || wanted === undefined) throw farTimestamp(column, file.uri);
  if (farColumns.get(wanted.id) === file.uri) return;
  if (orderingColumns(branch.schema, branch.options).includes(wanted.name))
    throw farTimestamp(wanted.name, file.uri, true);
  const isCast = JSON.stringify(written.type) !== JSON.stringify(wanted.type);
  if (isCast || COMPARING.includes(unit.mode)) throw farTimestamp(wanted.name, file.uri);
  farColumns.set(wanted.id, file.uri);
}
