import { byteWidth } from "../../../shared/columns/types.ts";
import { isBytes } from "../../../shared/columns/values/numbers.ts";
import { damaged } from "../../file-fault.ts";
import { rebaseValues } from "../../rebase.ts";
import { writerZone } from "../../writer-metadata.ts";
import type { OrcColumn } from "../schema.ts";
import type { StripeStreams } from "../streams/stripe-streams.ts";
import { ColumnReader, type ValueReader } from "./column-reader.ts";
import { Lengths } from "./lengths.ts";
import { listReader, structReader, unionReader } from "./nested.ts";
import { booleanReader, decimalReader, fixedWidthReader, integerReader } from "./numbers.ts";
import { dictionaryStringReader, directStringReader, fixedBinaryReader } from "./strings.ts";
import { timestampReader } from "./timestamps.ts";

const MAX_INT64_DIGITS = 18;

/** Reads nothing yet. */
export function openColumn(column: OrcColumn, streams: StripeStreams): ColumnReader {
  return new ColumnReader(column.type, streams.present(column.id), openValues(column, streams));
}

function openValues(column: OrcColumn, streams: StripeStreams): ValueReader {
  const { id, type, kind, rebase, ticks } = column;
  const { tail, layout } = streams;
  const width = byteWidth(type);
  const children = column.children.map((child) => openColumn(child, streams));
  const lengths = (): Lengths => new Lengths(streams.integers(id, "length", "unsigned", 4));
  const { isDictionary, dictionarySize } = layout.encodingOf(id);
  if (isDictionary && !isBytes(type)) throw damaged(`a ${kind} has a dictionary`);
  const strings = (): ValueReader =>
    isDictionary
      ? dictionaryStringReader(streams.integers(id, "data", "unsigned", 4), streams.dictionary(id), dictionarySize)
      : directStringReader(streams.bytes(id, "data"), lengths());

  switch (type.kind) {
    case "bool":
      return booleanReader(streams.booleans(id, "data"));
    case "float": {
      const data = streams.bytes(id, "data");
      return fixedWidthReader(width, (count) => data.take(count * width));
    }
    case "utf8":
    case "binary":
      return strings();
    case "fixedBinary":
      return fixedBinaryReader(strings(), width);
    case "decimal":
      if (tail.isPreview && type.precision <= MAX_INT64_DIGITS)
        return integerReader(streams.previewDecimals(id), width);
      return decimalReader(streams.bytes(id, "data"), streams.integers(id, "secondary", "signed", 4), type.scale);
    case "date": {
      if (rebase === undefined) break;
      const days = streams.integers(id, "data", "signed", 4);
      return fixedWidthReader(width, async (count) => {
        const values = await days.take(count);
        rebaseValues(rebase, type, values);
        return values;
      });
    }
    case "timestamp":
      if (ticks === undefined) break;
      return timestampReader(
        streams.integers(id, "data", "signed", 8),
        streams.integers(id, "secondary", "unsigned", 8),
        {
          ticks,
          // A file that names no zone is taken as UTC, not as this machine's zone.
          zone: writerZone((kind === "timestamp" && layout.writerTimeZone) || "UTC"),
          isLegacyZone: tail.writer === "java",
          rebase,
        },
      );
    case "list":
    case "map":
      return listReader(type, lengths(), children);
    case "struct":
      return kind === "union" ? unionReader(streams.byteRuns(id), children) : structReader(children);
  }
  if (kind !== "byte") return integerReader(streams.integers(id, "data", "signed", width === 8 ? 8 : 4), width);
  const data = streams.byteRuns(id);
  return fixedWidthReader(width, (count) => data.take(count));
}
