// Single values to and from text, exactly: for literals, partitions and messages, never for each cell of a scan.

import { bufferOf } from "../column.ts";
import { childFields, type DataType, TICKS_PER_SECOND, type TimeUnit } from "../types.ts";
import { civilOfDays, daysOfCivil } from "./calendar.ts";
import { identifierText, isIdentifier, parseIdentifier } from "./identifiers.ts";
import {
  countSteps,
  decimalFraction,
  type Fraction,
  floorDivide,
  integerRange,
  roundToFloat,
  SECONDS_PER_DAY,
  stepOf,
} from "./numbers.ts";
import type { Scalar } from "./scalar.ts";

/** Far beyond every type's range and resolution; a larger exponent would only cost time. */
const MAX_EXPONENT = 400;

const NUMBER = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?$/i;
const NOT_FINITE = /^([+-]?)(?:(nan)|inf|infinity)$/i;
const CLOCK = /^(\d{1,2}):(\d\d)(?::(\d\d)(?:\.(\d+))?)?$/;
const INSTANT = /^([+-]?\d{4,12})-(\d\d?)-(\d\d?)(?:[T ]([\d:.]+) ?(?:Z|UTC|([+-])(\d\d)(?::?([0-5]\d))?)?)?$/i;

/** A decimal number, with or without an exponent. */
export function parseNumber(text: string): Fraction | undefined {
  const match = NUMBER.exec(text);
  if (!match) return undefined;
  const [, sign, whole, fraction = "", exponent = "0"] = match;
  const most = MAX_EXPONENT + text.length;
  const power = Math.max(-most, Math.min(most, Number(exponent)));
  return decimalFraction(BigInt(sign + whole + fraction), power - fraction.length);
}

/** The nearest double; also NaN and the infinities, by name. */
export function parseDouble(text: string): number | undefined {
  if (NUMBER.test(text)) return Number(text);
  const match = NOT_FINITE.exec(text);
  return match ? Number(match[2] ? "NaN" : `${match[1]}Infinity`) : undefined;
}

/** A time of day, in seconds. */
export function parseClock(text: string): Fraction | undefined {
  const match = CLOCK.exec(text);
  if (!match) return undefined;
  const [hour, minute, second] = match.slice(1, 4).map((part) => Number(part ?? 0));
  if (hour > 23 || minute > 59 || second > 59) return undefined;
  return parseNumber(`${hour * 3600 + minute * 60 + second}.${match[4] ?? ""}`);
}

/** A date with an optional time and offset, in seconds since 1970. `shifted` tells of an offset other than zero. */
export function parseInstant(text: string): (Fraction & { shifted: boolean }) | undefined {
  const match = INSTANT.exec(text);
  if (!match) return undefined;
  const [, year, month, day, time = "00:00", sign, hours = "0", minutes = "0"] = match;
  const days = daysOfCivil(Number(year), Number(month), Number(day));
  const clock = parseClock(time);
  if (days === undefined || !clock || Number(hours) > 23) return undefined;
  const offset = (sign === "-" ? -60n : 60n) * (BigInt(hours) * 60n + BigInt(minutes));
  const numerator = (BigInt(days) * SECONDS_PER_DAY - offset) * clock.denominator + clock.numerator;
  return { numerator, denominator: clock.denominator, shifted: offset !== 0n };
}

export function hasZone(type: DataType): boolean {
  return type.kind === "timestamp" && type.zone !== undefined;
}

/**
 * Undefined unless the type holds the value exactly (floats take the nearest). Dates and times are ISO 8601, with T or
 * a space, and UTC unless they say otherwise; a duration is in seconds; binaries, but for identifiers, take the text's own bytes.
 */
export function scalarFromText(text: string, type: DataType): Scalar | undefined {
  switch (type.kind) {
    case "bool":
      return /^(true|false)$/i.test(text) ? text.length === 4 : undefined;
    case "float": {
      const value = parseDouble(text);
      return value === undefined ? undefined : roundToFloat(value, type.bits);
    }
    case "int":
    case "decimal":
    case "duration":
      return storedInteger(parseNumber(text), type);
    case "time":
      return storedInteger(parseClock(text), type);
    case "date":
    case "timestamp": {
      const instant = parseInstant(text);
      return instant?.shifted && !hasZone(type) ? undefined : storedInteger(instant, type);
    }
    case "utf8":
    case "binary":
      return new TextEncoder().encode(text);
    case "fixedBinary":
      if (isIdentifier(type)) return parseIdentifier(text, type);
      return Buffer.byteLength(text) === type.width ? new TextEncoder().encode(text) : undefined;
    default:
      return undefined;
  }
}

function storedInteger(value: Fraction | undefined, type: DataType): bigint | undefined {
  if (!value) return undefined;
  const { floor, exact } = countSteps(value, stepOf(type));
  const [min, max] = integerRange(type);
  return exact && floor >= min && floor <= max ? floor : undefined;
}

/** What `scalarFromText` reads back, but for plain binaries, which are hexadecimal, null and nested values. */
export function scalarToText(value: Scalar, type: DataType): string {
  if (typeof value === "bigint") return integerText(value, type);
  if (typeof value === "number" && type.kind === "float") return floatText(value, type.bits);
  if (value instanceof Uint8Array && isIdentifier(type)) return identifierText(value, type);
  if (value instanceof Uint8Array) return bufferOf(value).toString(type.kind === "utf8" ? "utf8" : "hex");
  if (!Array.isArray(value)) return String(value);
  const fields = childFields(type);
  if (type.kind !== "struct") return `[${value.map((item) => scalarToText(item, fields[0].type)).join(", ")}]`;
  return `{${value.map((part, i) => `${fields[i].name}: ${scalarToText(part, fields[i].type)}`).join(", ")}}`;
}

/** The fewest digits that read back as the same float of that width. */
function floatText(value: number, bits: 16 | 32 | 64): string {
  if (Object.is(value, -0)) return "-0";
  if (bits === 64 || !Number.isFinite(value)) return String(value);
  // Every decimal of this many digits survives a round trip, so a shorter one shows up here with trailing zeros.
  for (let digits = bits === 32 ? 6 : 3; ; digits++) {
    const shorter = Number(value.toPrecision(digits));
    if (roundToFloat(shorter, bits) === value) return String(shorter);
  }
}

function integerText(value: bigint, type: DataType): string {
  switch (type.kind) {
    case "decimal":
      return decimalText(value, type.scale);
    case "duration":
      return decimalText(value, fractionDigits(type.unit));
    case "date":
      return dateText(Number(value));
    case "time":
      return clockText(value, type.unit);
    case "timestamp": {
      const ticksPerDay = SECONDS_PER_DAY * TICKS_PER_SECOND[type.unit];
      const days = floorDivide(value, ticksPerDay);
      return `${dateText(Number(days))}T${clockText(value - days * ticksPerDay, type.unit)}${hasZone(type) ? "Z" : ""}`;
    }
    default:
      return String(value);
  }
}

export function fractionDigits(unit: TimeUnit): number {
  return String(TICKS_PER_SECOND[unit]).length - 1;
}

function decimalText(unscaled: bigint, scale: number): string {
  if (scale <= 0) return String(unscaled * 10n ** BigInt(-scale));
  const digits = padded(unscaled < 0n ? -unscaled : unscaled, scale + 1);
  return `${unscaled < 0n ? "-" : ""}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

function dateText(days: number): string {
  const { year, month, day } = civilOfDays(days);
  const sign = year < 0 ? "-" : year > 9999 ? "+" : "";
  return `${sign}${padded(Math.abs(year), 4)}-${padded(month, 2)}-${padded(day, 2)}`;
}

function clockText(ticks: bigint, unit: TimeUnit): string {
  if (ticks < 0n) return `-${clockText(-ticks, unit)}`;
  const seconds = ticks / TICKS_PER_SECOND[unit];
  const fraction = unit === "s" ? "" : `.${padded(ticks % TICKS_PER_SECOND[unit], fractionDigits(unit))}`;
  return `${padded(seconds / 3600n, 2)}:${padded((seconds / 60n) % 60n, 2)}:${padded(seconds % 60n, 2)}${fraction}`;
}

function padded(value: number | bigint, digits: number): string {
  return String(value).padStart(digits, "0");
}
