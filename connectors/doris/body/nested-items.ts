// One value inside an ARRAY, MAP or STRUCT. Even in strict mode Doris stores NULL for an item that does not convert,
// and its parser knows none of JSON's escapes, so every item is checked here and spelled as that parser reads it.
import { isIPv4, isIPv6 } from "node:net";
import type { TextSink } from "../../../formats/lines/text-sink.ts";
import { notSupported, schemaMismatch, type TrawlError } from "../../../shared/runtime/errors.ts";
import type { ScalarType } from "../column-type.ts";
import { keepsDigits, wholeDigits, wouldRound } from "./rounding.ts";

export const INTEGER_BITS: Readonly<Record<string, number>> = {
  TINYINT: 8,
  SMALLINT: 16,
  INT: 32,
  BIGINT: 64,
  LARGEINT: 128,
};
const DATE_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d+)?)?$/;
const MAX_QUOTED_CHARACTERS = 100;
export const USE_JSON = "Make the column JSON, VARIANT or STRING, which take any value.";

export interface NestedRules {
  /** The table's column, for messages. */
  readonly column: string;
  readonly round: boolean;
  /** Whether this Doris is known to drop a backslash and keep the next byte. Older ones keep both. */
  readonly hasEscapes: boolean;
}

/** Takes the item's UTF-8 as a string with one character for each byte. */
export type WriteItem = (sink: TextSink, bytes: string) => void;

export function itemWriter(into: ScalarType, rules: NestedRules): WriteItem {
  const spell = spellerOf(into, rules);
  const { name, sizes } = into;
  const type = sizes.length > 0 ? `${name}(${sizes})` : name;
  const family = name === "DATE" ? "date" : isDateTime(name) ? "datetime" : "number";
  const mayRound = !rules.round && (family !== "number" || name === "DECIMAL" || name in INTEGER_BITS);
  const scale = (name === "DECIMAL" ? sizes[1] : family === "datetime" ? sizes[0] : 0) ?? 0;
  return (sink, bytes) => {
    const spelled = spell(bytes);
    if (spelled === undefined) {
      const what = `Column "${rules.column}" holds ${shown(bytes)}, which does not fit its items of type ${type}`;
      throw schemaMismatch(`${what}. Give them a type that holds it, or make the column JSON.`);
    }
    if (mayRound && !keepsDigits(bytes, family, scale)) throw wouldRound(bytes, rules.column, type);
    sink.ascii(spelled);
  };
}

function isDateTime(name: string): boolean {
  return name === "DATETIME" || name === "TIMESTAMPTZ";
}

/** The speller gives undefined for a value that Doris would not convert. */
function spellerOf({ name, sizes }: ScalarType, rules: NestedRules): (bytes: string) => string | undefined {
  if (name in INTEGER_BITS) {
    return (text) => {
      const whole = /^(-?\d{1,40})(?:\.\d*)?$/.exec(text)?.[1];
      return whole && BigInt.asIntN(INTEGER_BITS[name], BigInt(whole)) === BigInt(whole) ? whole : undefined;
    };
  }
  if (name === "DATE" || isDateTime(name)) {
    return (text) => {
      const day = DATE_TIME.exec(text)?.[1];
      return day && new Date(day).toJSON()?.startsWith(day) ? `"${text}"` : undefined;
    };
  }
  switch (name) {
    case "BOOLEAN":
      return (text) => (/^(true|false|0|1)$/.test(text) ? text : undefined);
    case "DECIMAL":
      return (text) => (wholeDigits(text) <= sizes[0] - (sizes[1] ?? 0) ? text : undefined);
    case "FLOAT":
    case "DOUBLE": {
      const stored = name === "FLOAT" ? Math.fround : Number;
      return (text) => (Number.isFinite(wholeDigits(text)) && Number.isFinite(stored(+text)) ? text : undefined);
    }
    case "IPV4":
    case "IPV6":
      return (text) => ((name === "IPV4" ? isIPv4 : isIPv6)(text) ? `"${text}"` : undefined);
    case "CHAR":
    case "VARCHAR":
      return (bytes) => (bytes.length > sizes[0] ? undefined : quoteText(bytes, rules));
    case "STRING":
    case "TEXT":
      return (bytes) => quoteText(bytes, rules);
    default:
      throw notSupported(`trawl cannot fill a ${name} inside column "${rules.column}". ${USE_JSON}`);
  }
}

/**
 * Control characters go as they are. No quote is escaped to keep it from ending the text, since only some of Doris's
 * parsers heed that; the other kind of quote goes around it instead.
 */
export function quoteText(bytes: string, rules: NestedRules): string {
  if (!/["'\\]/.test(bytes)) return `"${bytes}"`;
  const refuse = (why: string): TrawlError =>
    notSupported(
      `Column "${rules.column}" holds ${shown(bytes)}, and Doris may alter text ${why} inside an ARRAY, MAP or STRUCT. ${USE_JSON}`,
    );
  // Doris takes off two pairs of quotes, so the text's own pair needs a backslash before it.
  const ownQuote = bytes.length > 1 && bytes[0] === bytes.at(-1) && `"'`.includes(bytes[0]) ? bytes[0] : "";
  if (!rules.hasEscapes && bytes.includes("\\")) throw refuse("with a backslash");
  if (!rules.hasEscapes && ownQuote) throw refuse("that starts and ends with a quote");
  const quote = (bytes.includes('"') ? ["'", '"'] : ['"']).find((one) => one !== ownQuote && staysWhole(bytes, one));
  if (quote === undefined) throw refuse("with this mix of ' and \"");
  return `${quote}${ownQuote && "\\"}${bytes.replaceAll("\\", "\\\\")}${quote}`;
}

/** Whether Doris, which opens and closes at each quote, meets no separator outside them and closes at our last one. */
function staysWhole(bytes: string, quote: string): boolean {
  let open = quote;
  for (const character of bytes) {
    if (character === open) open = "";
    else if (open !== "") continue;
    else if (character === '"' || character === "'") open = character;
    else if (",:[]{}".includes(character)) return false;
  }
  return open === quote;
}

export function shown(bytes: string): string {
  return JSON.stringify(Buffer.from(bytes.slice(0, MAX_QUOTED_CHARACTERS), "latin1").toString());
}
