import {
  BOOL,
  type DataType,
  type Field,
  FLOAT64,
  field,
  INT64,
  NULL,
  namesOf,
  UTF8,
} from "../../shared/columns/types.ts";
import { afterLine, isDigit, MINUS, QUOTE } from "../text/ascii.ts";
import { withDeclared } from "../text/declared.ts";
import { TextFault } from "../text/fault.ts";
import { MAX_COLUMNS } from "../text/limits.ts";
import type { TextOptions } from "../text/options.ts";
import type { RowScanner } from "../text/read.ts";
import { type Excerpt, type SampleSize, sampleRows, unlessLate } from "../text/sample.ts";
import type { TextSource } from "../text/source.ts";
import { commonTextType, mapOf, settleTextType, typeOfNumber } from "../text/unify.ts";
import { seeFramed, seeLines } from "./excerpts.ts";
import { KeyTable } from "./keys.ts";
import { callsForFraming, FramedSource, startsUnlikeLines } from "./layout.ts";
import {
  CLOSE_ARRAY,
  CLOSE_OBJECT,
  JsonScanner,
  OPEN_ARRAY,
  OPEN_OBJECT,
  START_OF_FALSE,
  START_OF_NULL,
  START_OF_TRUE,
} from "./scanner.ts";

/** An inner object with more keys than this over the sample uses them as data, and becomes a map. */
const MAX_STRUCT_KEYS = 500;
const SHORT_NUMBER_BYTES = 18; // No integer this short overflows 64 bits.

/** All that was seen at one place in the rows. */
class Shape {
  scalar = NULL;
  members?: KeyTable<Shape>;
  /** Takes the values of any further key once `members` is full. */
  overflow?: Shape;
  item?: Shape;

  fields(): Field[] {
    return [...(this.members?.entries() ?? [])].map(([name, shape]) => field(name, shape.type()));
  }

  type(): DataType {
    const list: DataType = this.item === undefined ? NULL : { kind: "list", item: field("item", this.item.type()) };

    const struct: DataType = this.members === undefined ? NULL : { kind: "struct", fields: this.fields() };
    const map = this.overflow === undefined ? NULL : mapOf(this.overflow.type());
    return [this.scalar, list, struct, map].reduce(commonTextType);
  }
}

type InferOptions = TextOptions & SampleSize;

/** Infers the columns from a sample of the rows, in the order in which their keys first appear. */
export async function inferFields(source: TextSource, options: InferOptions, isMultiline: boolean): Promise<Field[]> {
  let text = isMultiline || (await startsUnlikeLines(source)) ? new FramedSource(source) : source;
  for (; ; text = new FramedSource(source)) {
    try {
      return await inferFrom(text, options);
    } catch (thrown) {
      if (text !== source || !callsForFraming(thrown)) throw await text.explain(thrown);
    }
  }
}

const LINE_SKIPPER: RowScanner = {
  scan(lines, stop) {
    if (lines.position < stop) lines.position = afterLine(lines.bytes, stop - 1);
    return 0;
  },
};

async function inferFrom(source: TextSource, options: InferOptions): Promise<Field[]> {
  const { schema } = options;
  const sampler = new Sampler(schema);
  const { scanner, root } = sampler;
  const rows = scanner.rowScanner((at) => sampler.object(root, at, 0));
  const isFramed = source instanceof FramedSource;
  const see = (excerpt: Excerpt): Promise<void> =>
    isFramed ? seeFramed(rows, excerpt, root.members?.entries().next().value?.[0]) : seeLines(rows, excerpt);
  const whole = await sampleRows(source, { rows, skipper: LINE_SKIPPER, see }, 0, options).catch((thrown) =>
    !isFramed && callsForFraming(thrown) ? Promise.reject(thrown) : unlessLate(thrown),
  );
  const columns = root.fields();
  const typeAt = (column: number): DataType => (whole ? columns[column].type : settleTextType(columns[column].type));
  return withDeclared(namesOf(columns), schema, typeAt);
}

class Sampler {
  readonly scanner = new JsonScanner();
  readonly root = new Shape();
  private keyCount = 0;

  constructor(private readonly schema: readonly Field[]) {}

  object(shape: Shape, start: number, depth: number): number {
    const { scanner } = this;
    shape.members ??= new KeyTable(scanner);
    const { members } = shape;
    members.startObject();
    let at = scanner.skipSpace(start + 1);
    while (scanner.bytes[at] !== CLOSE_OBJECT) {
      const member = members.find(at) ?? this.newMember(shape, members, at);
      at = scanner.afterPart(this.value(member, scanner.skipColon(members.end), depth + 1), CLOSE_OBJECT);
    }
    return at + 1;
  }

  private newMember(shape: Shape, members: KeyTable<Shape>, at: number): Shape {
    if (shape !== this.root && members.size === MAX_STRUCT_KEYS) {
      shape.overflow ??= new Shape();
      return shape.overflow;
    }
    if (++this.keyCount > MAX_COLUMNS) {
      const message = `the rows have more than ${MAX_COLUMNS} different keys. In the option schema, make the columns that hold them STRING or MAP.`;
      throw new TextFault("LIMIT_EXCEEDED", this.scanner.base + at, message);
    }
    const name = this.scanner.stringAt(at, members.end);
    const member = new Shape();
    // Text needs no looking into, and neither does a column with a stated type.
    if (shape === this.root && this.schema.some((entry) => entry.name === name)) member.scalar = UTF8;
    members.add(name, member);
    return member;
  }

  private value(shape: Shape, start: number, depth: number): number {
    const { scanner } = this;
    const first = scanner.bytes[start];
    if (first === QUOTE) shape.scalar = UTF8;
    if (shape.scalar === UTF8 || first === START_OF_NULL) return scanner.skipValue(start, depth);
    if (first === OPEN_OBJECT || first === OPEN_ARRAY) {
      scanner.checkDepth(start, depth);
      return first === OPEN_OBJECT ? this.object(shape, start, depth) : this.array(shape, start, depth);
    }
    const end = scanner.skipLiteral(start);
    const type = first === START_OF_TRUE || first === START_OF_FALSE ? BOOL : this.numberType(start, end);
    if (type !== shape.scalar && !(type === INT64 && shape.scalar === FLOAT64))
      shape.scalar = commonTextType(shape.scalar, type);
    return end;
  }

  private array(shape: Shape, start: number, depth: number): number {
    const { scanner } = this;
    shape.item ??= new Shape();
    let at = scanner.skipSpace(start + 1);
    while (scanner.bytes[at] !== CLOSE_ARRAY)
      at = scanner.afterPart(this.value(shape.item, at, depth + 1), CLOSE_ARRAY);
    return at + 1;
  }

  private numberType(start: number, end: number): DataType {
    const { bytes } = this.scanner;
    for (let at = start; at < end; at++) if (!isDigit(bytes[at]) && bytes[at] !== MINUS) return FLOAT64;
    return end - start <= SHORT_NUMBER_BYTES ? INT64 : typeOfNumber(bytes.toString("latin1", start, end));
  }
}
