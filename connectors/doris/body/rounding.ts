// Even in strict mode Doris rounds or drops the digits that a column has no room for, so those are looked for here.
import { scalarWriter } from "../../../formats/lines/scalars.ts";
import { TextSink } from "../../../formats/lines/text-sink.ts";
import { bufferOf, type Column, isValid } from "../../../shared/columns/column.ts";
import type { DataType } from "../../../shared/columns/types.ts";
import { fractionDigits } from "../../../shared/columns/values/text.ts";
import { notSupported, schemaMismatch, type TrawlError } from "../../../shared/runtime/errors.ts";
import type { TableColumn } from "../table.ts";

const NUMBER = /^\s*[+-]?(\d*)\.?(\d*)(?:e([+-]?\d+))?\s*$/i;
const scratch = new TextSink();

export function refuseRounding(column: Column, into: TableColumn): void {
  // A DATETIME of unknown precision may keep no fraction at all.
  const { family, scale = 0 } = into;
  if (family === "other" || family === "text" || alwaysFits(column.type, family, scale)) return;
  const { type, values, offsets } = column;
  const write = type.kind === "utf8" ? undefined : scalarWriter(column);
  for (let row = 0; row < column.length; row++) {
    if (!isValid(column, row)) continue;
    write?.(scratch, row);
    const text = bufferOf(write ? scratch.take() : values.subarray(offsets[row], offsets[row + 1])).toString("latin1");
    if (keepsDigits(text, family, scale)) continue;
    if (into.scale !== undefined) throw wouldRound(text, into.name, into.type);
    throw typeUnknown(`the precision of column "${into.name}", so it may round ${text.slice(0, 100)}`);
  }
}

export function wouldRound(text: string, column: string, type: string): TrawlError {
  const what = `Doris would round ${text.slice(0, 100)} in column "${column}" (${type})`;
  return schemaMismatch(`${what}. Widen the column, or accept that with -t round=true.`);
}

export function typeUnknown(what: string): TrawlError {
  const cause = "With enable_all_http_auth, older releases tell that only to a user with ADMIN_PRIV";
  const remedy = "If the column has the type that trawl schema --as doris prints, give -t round=true.";
  return notSupported(`Doris does not tell ${what}. ${cause}. ${remedy}`);
}

export function keepsDigits(text: string, family: TableColumn["family"], scale: number): boolean {
  return family === "number" ? numberFits(text, scale) : timeFits(text, family, scale);
}

/** How many digits a number needs before its point. NaN for what is no plain number. */
export function wholeDigits(text: string): number {
  const [, whole, fraction = "", exponent = "0"] = /^-?(\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i.exec(text) ?? [];
  if (whole === undefined) return Number.NaN;
  const first = (whole + fraction).search(/[1-9]/);
  return first < 0 ? 0 : whole.length + Number(exponent) - first;
}

function alwaysFits(type: DataType, family: TableColumn["family"], scale: number): boolean {
  if (type.kind === "decimal") return type.scale <= scale;
  if (type.kind === "timestamp" || type.kind === "duration")
    return family !== "date" && fractionDigits(type.unit) <= scale;
  return type.kind !== "float" && type.kind !== "utf8";
}

/** What is no number at all is for Doris to reject. */
function numberFits(text: string, scale: number): boolean {
  const [, whole = "", fraction = "", exponent = "0"] = (text.length < 1_000 && NUMBER.exec(text)) || [];
  return !/[1-9]/.test((whole + fraction).slice(Math.max(0, whole.length + Number(exponent) + scale)));
}

function timeFits(text: string, family: TableColumn["family"], scale: number): boolean {
  const dropped = family === "date" ? /\d[T ]([\d:.]+)/.exec(text)?.[1] : /:\d\d\.(\d+)/.exec(text)?.[1].slice(scale);
  return !/[1-9]/.test(dropped ?? "");
}
