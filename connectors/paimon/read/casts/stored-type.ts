import { isInt64 } from "../../../../formats/writer-metadata.ts";
import { ColumnBuilder } from "../../../../shared/columns/builder.ts";
import { holdsValidUtf8, makeColumn, viewAs } from "../../../../shared/columns/column.ts";
import { type Caster, losslessCaster, valuesCaster } from "../../../../shared/columns/compute/cast.ts";
import { byteWidth, type DataType, TICKS_PER_SECOND, UTF8 } from "../../../../shared/columns/types.ts";
import { floorDivide } from "../../../../shared/columns/values/numbers.ts";

/**
 * From what a file format decodes to the Arrow form of the Paimon type that was stored, for types without children.
 * Formats lack some types (Avro has no short, ORC no time), and what they say of zones is not what Paimon means.
 */
export function restoreType(decoded: DataType, stored: DataType, misfit: (how: string) => Error): Caster | undefined {
  if (isInt64(decoded) && stored.kind === "timestamp") return fromBareTicks(stored);
  if (decoded.kind === "timestamp" && stored.kind === "timestamp") {
    const factor = TICKS_PER_SECOND[decoded.unit] / TICKS_PER_SECOND[stored.unit];
    return factor > 1n ? coarsen(stored, factor) : losslessCaster({ ...stored, unit: decoded.unit }, stored);
  }
  if (decoded.kind === "int" && decoded.bits === 32 && decoded.signed) {
    if (stored.kind === "time" || stored.kind === "date") return relabel(stored);
    if (stored.kind === "int" && stored.bits < 32) return narrow(stored);
  }
  if (decoded.kind === "utf8" && stored.kind === "binary") return relabel(stored);
  if (decoded.kind === "binary" && stored.kind === "utf8") return checkedText(misfit);
  return losslessCaster(decoded, stored);
}

export function withoutPadding(): Caster {
  const builder = new ColumnBuilder(UTF8);
  return (column) => {
    const { offsets, values } = column;
    builder.reset();
    for (let row = 0; row < column.length; row++) {
      let end = offsets[row + 1];
      while (end > offsets[row] && values[end - 1] === 0x20) end--;
      builder.appendBytes(values, offsets[row], end);
    }
    const { offsets: ends, values: text } = builder.finish();
    return makeColumn(UTF8, column.length, { ...column, offsets: ends, values: text });
  };
}

/** Paimon's early releases stored Parquet timestamps with no unit. Java goes by the column's precision. */
function fromBareTicks(stored: DataType & { kind: "timestamp" }): Caster | undefined {
  const bare: DataType = { ...stored, unit: stored.unit === "us" ? "us" : "ms" };
  const [label, rescale] = [relabel(bare), stored.unit === "s" ? coarsen(stored, 1000n) : losslessCaster(bare, stored)];
  return rescale && ((column) => rescale(label(column)));
}

/** Impala and early Hive do not mark their strings as text. */
function checkedText(misfit: (how: string) => Error): Caster {
  return (column) => {
    const text = makeColumn(UTF8, column.length, column);
    if (!holdsValidUtf8(text)) throw misfit("as bytes, of which some are not UTF-8");
    return text;
  };
}

function relabel(type: DataType): Caster {
  return (column) => makeColumn(type, column.length, column);
}

function narrow(type: DataType): Caster {
  return valuesCaster(type, (source, { values: target }) => {
    const numbers = byteWidth(type) === 1 ? viewAs(Int8Array, target) : viewAs(Int16Array, target);
    numbers.set(viewAs(Int32Array, source.values));
  });
}

function coarsen(type: DataType, factor: bigint): Caster {
  const divisor = Number(factor);
  return valuesCaster(type, (source, { values: target }) => {
    const from = viewAs(Int32Array, source.values);
    const to = viewAs(Int32Array, target);
    for (let word = 0; word < from.length; word += 2) {
      const high = from[word + 1];
      if (Math.abs(high) < 2 ** 19) {
        // Below 2^52, a double holds the ticks and their floored quotient exactly.
        const ticks = Math.floor((high * 2 ** 32 + (from[word] >>> 0)) / divisor);
        to[word] = ticks;
        to[word + 1] = Math.floor(ticks / 2 ** 32);
      } else {
        viewAs(BigInt64Array, target)[word / 2] = floorDivide(viewAs(BigInt64Array, source.values)[word / 2], factor);
      }
    }
  });
}
