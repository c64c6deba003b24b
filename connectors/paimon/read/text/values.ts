// Paimon writes every value of a text file as its cast to STRING, also in JSON, and bytes in base64.

import { asObject } from "../../../../formats/json-object.ts";
import type { Scalar } from "../../../../shared/columns/values/scalar.ts";
import type { TimeZone } from "../../../../shared/columns/values/time-zone.ts";
import { inMicros } from "../../model/precision.ts";
import { MAX_LENGTH, type PaimonType } from "../../model/types.ts";
import { valueCast } from "../casts/value-cast.ts";

const STRING: PaimonType = { root: "VARCHAR", length: MAX_LENGTH, nullable: true };
const COUNT: PaimonType = { root: "INT", nullable: true };
const LAST_NANOSECOND = 2n ** 63n - 1n;

/** Takes a cell's text or a part of parsed JSON. */
export type ValueParser = (stored: unknown) => Scalar;

export interface Parsing {
  readonly zone: TimeZone;
  /** The error for a value that is not of its type. */
  invalid(stored: unknown, type: PaimonType): Error;
  /** As in a format's `ofTable`. */
  onFarTimestamp(): void;
}

export function valueParser(type: PaimonType, how: Parsing): ValueParser {
  const parse = presentValueParser(type, how);
  return (stored) => {
    if (stored === null || stored === undefined) return null;
    const value = parse(stored);
    if (value === undefined) throw how.invalid(stored, type);
    return value;
  };
}

function presentValueParser(type: PaimonType, how: Parsing): (stored: unknown) => Scalar | undefined {
  if (type.root === "ROW") {
    const parsers = type.fields.map((field) => valueParser(field.type, how));
    return (stored) => {
      const object = asObject(stored);
      return object && type.fields.map(({ name }, i) => parsers[i](memberOf(object, name)));
    };
  }
  if (type.root === "MAP" || type.root === "MULTISET") {
    const types = type.root === "MAP" ? [type.key, type.value] : [type.element, COUNT];
    const [key, value] = types.map((part) => valueParser(part, how));
    return (stored) => {
      const object = asObject(stored);
      return object && Object.entries(object).map(([name, member]) => [key(name), value(member)]);
    };
  }
  if ("element" in type) {
    const item = valueParser(type.element, how);
    const fits = (items: unknown[]): boolean => type.root !== "VECTOR" || items.length === type.length;
    return (stored) => (Array.isArray(stored) && fits(stored) ? stored.map((it) => item(it)) : undefined);
  }
  const parse = textParser(type, how);
  return (stored) => (typeof stored === "object" ? undefined : parse(String(stored)));
}

export function memberOf(object: Record<string, unknown>, name: string): unknown {
  return Object.hasOwn(object, name) ? object[name] : undefined;
}

function textParser(type: PaimonType, { zone, onFarTimestamp }: Parsing): (text: string) => Scalar | undefined {
  if (type.root === "CHAR" || type.root === "VARCHAR") return (text) => Buffer.from(text);
  if (type.root === "BINARY" || type.root === "VARBINARY") {
    return (text) => (/[^A-Za-z0-9+/=]/.test(text) ? undefined : Buffer.from(text, "base64"));
  }
  const [cast, coarseCast] = [type, inMicros(type)].map((to) => valueCast(STRING, to, zone));
  return (text) => {
    const bytes = Buffer.from(text);
    // The cast gives null for a decimal that is too long, and that is no value to pass on.
    const value = cast?.(bytes) ?? undefined;
    const micros = value === undefined && type.root.startsWith("TIMESTAMP") ? coarseCast?.(bytes) : undefined;
    if (typeof micros !== "bigint") return value;
    onFarTimestamp();
    return micros > 0n ? LAST_NANOSECOND : -LAST_NANOSECOND - 1n;
  };
}
