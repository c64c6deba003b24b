import { parseFields } from "../../shared/columns/schema/type-syntax.ts";
import type { Field } from "../../shared/columns/types.ts";
import { bytesOption, choiceOption, invalidOption, type Options } from "../../shared/runtime/options.ts";
import { COMPRESSIONS, type Compression } from "../codecs/wrappings.ts";
import { readControls } from "./advice.ts";

export const TEXT_OPTIONS = ["schema", "sample-size", "date-order", "encoding", "compression"];

export type DateOrder = "dmy" | "mdy" | "ymd";

/** How a file's bytes become UTF-8. */
export interface TextCoding {
  /** Undefined for UTF-8. */
  readonly encoding?: string;
  readonly compression?: Compression | "none";
}

/** What CSV and JSON both take. */
export interface TextOptions extends TextCoding {
  readonly schema: readonly Field[];
  readonly sampleBytes?: number;
  readonly dateOrder?: DateOrder;
}

export function textOptions(options: Options): TextOptions {
  const sampleBytes = options["sample-size"] === "all" ? Number.POSITIVE_INFINITY : bytesOption(options, "sample-size");
  if (sampleBytes === 0) throw invalidOption("sample-size", options["sample-size"], "a size such as 64mb, or all");
  return {
    schema: options.schema === undefined ? [] : parseFields(readControls(options.schema)).map(nullable),
    sampleBytes,
    dateOrder: choiceOption(options, "date-order", ["dmy", "mdy", "ymd"]),
    encoding: options.encoding === undefined ? undefined : encodingOf(options.encoding),
    compression: choiceOption(options, "compression", ["none", ...COMPRESSIONS]),
  };
}

function encodingOf(label: string): string | undefined {
  try {
    const { encoding } = new TextDecoder(label);
    return encoding === "utf-8" ? undefined : encoding;
  } catch {
    throw invalidOption("encoding", label, "an encoding such as windows-1252, utf-16le or shift_jis");
  }
}

/** Any value may be missing from text, so NOT NULL could not be kept. */
function nullable(declared: Field): Field {
  const { type } = declared;
  if (type.kind === "struct") type.fields = type.fields.map(nullable);
  else if (type.kind === "list") type.item = nullable(type.item);
  else if (type.kind === "map") type.value = nullable(type.value);
  return { ...declared, nullable: true };
}
