// ORC's timestamps and Parquet's INT96 hold nanoseconds of any year. Arrow's 64 bits hold either those digits or those
// years, so each such column needs a unit chosen for it.
import { type DataType, type Field, TICKS_PER_SECOND, type TimeUnit } from "../shared/columns/types.ts";
import { choiceOption } from "../shared/runtime/options.ts";
import { overLimit } from "./file-fault.ts";
import type { FieldPath, OpenOptions } from "./format.ts";

const WORD = 2 ** 32;
const NANOS_PER_SECOND = 1e9;
const UNITS = ["ns", "us", "ms", "s"] as const;
/** The last whole millisecond that nanoseconds reach, on either side of 1970. */
const NANOS_REACH_MS = 9_223_372_036_854;

export function isBeyondNanos(millis: number): boolean {
  return millis > NANOS_REACH_MS || millis < -NANOS_REACH_MS - 1;
}

/** What a file says of one such column. */
interface Evidence {
  /** The unit that the writer held the values in. */
  readonly writerUnit?: TimeUnit;
  /** Whether its statistics show a value that nanoseconds do not reach. */
  isFar(): boolean;
}

/** Chooses the units of one file's columns. */
export class TimestampUnits {
  /** As in `FormatFile`. */
  readonly farTimestamps: FieldPath[] = [];
  private readonly stated: TimeUnit | undefined;

  constructor(
    private readonly option: string,
    private readonly how: OpenOptions,
  ) {
    this.stated = choiceOption(how.options, option, UNITS);
  }

  ticksFor(path: FieldPath, { writerUnit, isFar }: Evidence): Ticks {
    const { planned = [], ofTable } = this.how;
    const type = typeAt({ kind: "struct", fields: [...planned] }, path);
    let unit = this.stated ?? (type?.kind === "timestamp" ? type.unit : writerUnit);
    if (unit === undefined && isFar()) {
      this.farTimestamps.push(path);
      unit = "us";
    }
    const onFar = ofTable && (() => ofTable.onFarTimestamp(String(path[0])));
    return new Ticks(unit ?? "ns", this.option, this.stated !== undefined || ofTable !== undefined, onFar);
  }
}

/** Turns the seconds and nanoseconds of one column into its unit. */
export class Ticks {
  private readonly perSecond: number;
  private readonly nanosEach: number;

  constructor(
    readonly unit: TimeUnit,
    private readonly option: string,
    private readonly dropsDigits: boolean,
    private readonly onFar?: () => void,
  ) {
    this.perSecond = Number(TICKS_PER_SECOND[unit]);
    this.nanosEach = NANOS_PER_SECOND / this.perSecond;
  }

  /** Into the two words from `at` on. `nano` may be negative. */
  write(words: Int32Array, at: number, second: number, nano: number): void {
    const fraction = Math.floor(nano / this.nanosEach);
    if (fraction * this.nanosEach !== nano && !this.dropsDigits) throw this.tooFine();
    // The low word is exact by wrapping. The rounded product is off by far less than a step of the high word.
    const low = (Math.imul(second, this.perSecond) + fraction) | 0;
    const high = Math.round((second * this.perSecond + fraction - (low >>> 0)) / WORD);
    if (high === (high | 0)) {
      words[at] = low;
      words[at + 1] = high;
      return;
    }
    if (this.onFar === undefined) throw this.tooFar(second);
    this.onFar();
    words[at] = high < 0 ? 0 : -1;
    words[at + 1] = high < 0 ? -(2 ** 31) : 2 ** 31 - 1;
  }

  private tooFine(): Error {
    const keep = `-o ${this.option}=ns to keep them, if all years lie within 1677 to 2262`;
    return overLimit(
      `a timestamp has digits finer than its column's unit, ${this.unit}. Add -o ${this.option}=${this.unit} to drop them, or ${keep}`,
    );
  }

  private tooFar(second: number): Error {
    const wider = UNITS.find((unit) => Math.abs(second) * Number(TICKS_PER_SECOND[unit]) < 2 ** 63 && unit !== "ns");
    const reach = this.unit === "ns" ? "1677 to 2262, the range of nanoseconds" : `the range of its unit, ${this.unit}`;
    return overLimit(`a timestamp lies outside ${reach}. Add -o ${this.option}=${wider}, which drops any finer digits`);
  }
}

/** `fields` with microseconds in place of nanoseconds at that path, for a scan in which some file needs them there. */
export function withFarTimestamp(fields: readonly Field[], path: FieldPath): Field[] {
  return [...(coarsened({ kind: "struct", fields: [...fields] }, path) as DataType & { kind: "struct" }).fields];
}

function coarsened(type: DataType, [step, ...rest]: FieldPath): DataType {
  if (step === undefined) return type.kind === "timestamp" && type.unit === "ns" ? { ...type, unit: "us" } : type;
  const chosen = childAt(type, step);
  const change = (child: Field): Field => (child === chosen ? { ...child, type: coarsened(child.type, rest) } : child);
  if (type.kind === "struct") return { ...type, fields: type.fields.map(change) };
  if (type.kind === "map") return { ...type, key: change(type.key), value: change(type.value) };
  return "item" in type ? { ...type, item: change(type.item) } : type;
}

function typeAt(root: DataType, path: FieldPath): DataType | undefined {
  return path.reduce<DataType | undefined>((type, step) => type && childAt(type, step)?.type, root);
}

/** Hive writes names in lower case, and its older ORC files have only `_col0`, `_col1` and so on. */
function childAt(type: DataType, step: string | number): Field | undefined {
  if (typeof step === "number") {
    return type.kind === "map" ? [type.key, type.value][step] : "item" in type ? type.item : undefined;
  }
  if (type.kind !== "struct") return undefined;
  return (
    type.fields.find(({ name }) => name === step) ??
    type.fields.find(({ name }) => name.toLowerCase() === step.toLowerCase()) ??
    type.fields[Number(/^_col(\d+)$/.exec(step)?.[1])]
  );
}
