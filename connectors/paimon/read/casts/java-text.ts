import { bufferOf } from "../../../../shared/columns/column.ts";
import type { Scalar } from "../../../../shared/columns/values/scalar.ts";
import { scalarToText } from "../../../../shared/columns/values/text.ts";
import type { TimeZone } from "../../../../shared/columns/values/time-zone.ts";
import { nanosPerTick } from "../../model/binary-row.ts";
import { type PaimonType, toDataType } from "../../model/types.ts";

/** Blank by Java's `Character.isWhitespace`, which leaves out the spaces that do not break. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: Java counts these as space.
export const BLANK = /^[\t-\r\x1c-\x20\u1680\u2000-\u2006\u2008-\u200a\u2028\u2029\u205f\u3000]*$/;

/** What Java Paimon's cast to STRING gives. */
export function javaText(value: Scalar, type: PaimonType, zone: TimeZone): string {
  if (value === null) return "null";
  if (value instanceof Uint8Array) return bufferOf(value).toString();
  const parts = value as Scalar[];
  switch (type.root) {
    case "FLOAT":
    case "DOUBLE":
      return floatText(value as number, type.root === "FLOAT");
    case "DECIMAL":
    case "DATE":
      return scalarToText(value, toDataType(type));
    case "TIME":
      return timeText(value as bigint, type.precision);
    case "TIMESTAMP":
      return timestampText((value as bigint) * nanosPerTick(type.precision), type.precision);
    case "TIMESTAMP_LTZ":
      return timestampText(zone.toWallClock((value as bigint) * nanosPerTick(type.precision)), type.precision);
    case "ARRAY":
      return `[${parts.map((item) => javaText(item, type.element, zone)).join(", ")}]`;
    case "MAP": {
      const entries = (parts as Scalar[][]).map(
        ([key, item]) => `${javaText(key, type.key, zone)} -> ${javaText(item, type.value, zone)}`,
      );
      return `{${entries.join(", ")}}`;
    }
    case "ROW":
      return `{${type.fields.map((field, i) => javaText(parts[i], field.type, zone)).join(", ")}}`;
    default:
      return String(value);
  }
}

/** Java's `toString()` of the internal value. For bytes that is an address in memory, and this gives hexadecimal. */
export function internalText(value: Scalar, type: PaimonType, zone: TimeZone): string {
  if (value === null) return "null";
  switch (type.root) {
    case "DATE":
    case "TIME":
      return String(value);
    case "TIMESTAMP":
    case "TIMESTAMP_LTZ":
      return scalarToText((value as bigint) * nanosPerTick(type.precision), { kind: "timestamp", unit: "ns" })
        .replace(/(\.(?:\d{3})*?)(?:000)*$/, "$1")
        .replace(/(:00)?\.$/, "");
    case "BINARY":
    case "VARBINARY":
      return bufferOf(value as Uint8Array).toString("hex");
    default:
      return javaText(value, type, zone);
  }
}

/** `Float.toString` and `Double.toString`: the fewest digits that tell the value apart, and at least two. */
function floatText(value: number, single: boolean): string {
  if (!Number.isFinite(value)) return String(value);
  if (value === 0) return Object.is(value, -0) ? "-0.0" : "0.0";
  let shortest = value;
  for (let digits = 2; single && digits <= 9; digits++) {
    shortest = Number(value.toPrecision(digits));
    if (Math.fround(shortest) === value) break;
  }
  const withPoint = (digits: string): string => (digits.includes(".") ? digits : `${digits}.0`);
  if (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e7) return withPoint(String(shortest));
  const exponential = shortest.toExponential();
  const [digits, exponent] = (exponential.includes(".") ? exponential : shortest.toExponential(1)).split("e");
  return `${digits}E${Number(exponent)}`;
}

/** Up to `precision` digits, ending early where only zeros follow. */
function timeText(millis: bigint, precision: number): string {
  const [clock, fraction] = new Date(Number(millis)).toISOString().slice(11, 23).split(".");
  return precision === 0 ? clock : `${clock}.${fraction.replace(/0{1,2}$/, "").slice(0, precision)}`;
}

/** At least `precision` digits, and more where they are not zeros. */
function timestampText(nanos: bigint, precision: number): string {
  const [wallClock, fraction] = scalarToText(nanos, { kind: "timestamp", unit: "ns" }).replace("T", " ").split(".");
  const digits = fraction.replace(/0+$/, "").padEnd(precision, "0");
  return digits === "" ? wallClock : `${wallClock}.${digits}`;
}
