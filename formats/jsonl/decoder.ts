import { BatchBuilder, ColumnBuilder } from "../../shared/columns/builder.ts";
import { childFields, type DataType, type Field, UTF8 } from "../../shared/columns/types.ts";
import { schemaHint } from "../text/advice.ts";
import { QUOTE } from "../text/ascii.ts";
import { MIN_BLOCK_ROWS } from "../text/cell-block.ts";
import { declaredTest } from "../text/declared.ts";
import { shown, TextFault } from "../text/fault.ts";
import type { TextOptions } from "../text/options.ts";
import type { RowDecoder } from "../text/read.ts";
import { CellWriter, misfit } from "../text/values/cell-writer.ts";
import type { Lines } from "../text/window.ts";
import { COPY_SLACK, copyWords } from "../text/words.ts";
import { type FlatColumn, FlatRows, MAX_FLAT_KEYS } from "./flat-rows.ts";
import { KeyTable } from "./keys.ts";
import { CLOSE_ARRAY, CLOSE_OBJECT, JsonScanner, OPEN_ARRAY, OPEN_OBJECT, START_OF_NULL } from "./scanner.ts";

const CELLS_AT_A_TIME = 32 * 1024;

export interface JsonOptions extends TextOptions {
  readonly ignoreUnknownKeys: boolean;
}

enum Kind {
  /** A column that the read does not want. */
  Skipped,
  Text,
  Scalar,
  Struct,
  List,
  Map,
}

/** Where the values at one place in the rows go. One class for every kind, so that the hot loop sees one shape. */
interface Target {
  readonly kind: Kind;
  readonly builder: ColumnBuilder;
  /** The top-level column, and the way from there. */
  readonly column: string;
  readonly path: string;
  readonly declared: boolean;
  readonly writer: CellWriter | undefined;
  /** A struct's wanted fields, a list's item, or a map's key and value. */
  readonly children: readonly Target[];
  readonly keys: KeyTable<Target> | undefined;
}

/** Parses each line straight into the builders. What it does not want it still checks. */
export class JsonDecoder implements RowDecoder {
  readonly builder: BatchBuilder;
  private readonly scanner = new JsonScanner();
  private readonly root: Target;
  private readonly blockRows: number;
  private targetCount = 0;
  private readonly flat: FlatRows | undefined;
  private wasUsual = false;
  private row = 0;

  constructor(
    fields: readonly Field[],
    wanted: readonly Field[],
    private readonly options: JsonOptions,
  ) {
    this.builder = new BatchBuilder(wanted);
    const isDeclared = declaredTest(options.schema);
    const keys = new KeyTable<Target>(this.scanner);
    const none = new ColumnBuilder({ kind: "null" });
    const skipped: Target = {
      kind: Kind.Skipped,
      builder: none,
      column: "",
      path: "",
      declared: false,
      writer: undefined,
      children: [],
      keys: undefined,
    };
    for (const { name } of fields) keys.add(name, skipped);
    const children = wanted.map((column, i) =>
      this.target(this.builder.columns[i], column.name, column.name, isDeclared(column)),
    );
    for (const child of children) keys.add(child.column, child);
    this.root = { ...skipped, children, keys };
    this.blockRows = Math.ceil(CELLS_AT_A_TIME / (this.targetCount + 1));
    const targets = new Map(children.map((child) => [child.column, child]));
    const isFlat = fields.every(({ type }) => childFields(type).length === 0 && type.kind !== "struct");
    if (isFlat && fields.length > 0 && fields.length <= MAX_FLAT_KEYS && targets.size === children.length)
      this.flat = new FlatRows(fields.map(({ name }) => this.flatColumn(name, targets.get(name))));
  }

  async rowStart(offset: number): Promise<number> {
    return offset;
  }

  scan(lines: Lines, stop: number, maxRows: number): number {
    this.scanner.use(lines);
    const usual = this.flat?.scan(lines, stop, maxRows) ?? 0;
    if (usual >= MIN_BLOCK_ROWS) {
      this.wasUsual = true;
      return usual;
    }
    this.row = this.builder.rowCount + usual;
    // Where the kernel stops soon twice in a row, it would do so again.
    const most = this.flat !== undefined && this.wasUsual ? 1 : this.blockRows;
    this.wasUsual = false;
    return usual + this.scanner.scanLines(lines, stop, Math.min(maxRows - usual, most), this.readRow);
  }

  private flatColumn(name: string, target: Target | undefined): FlatColumn {
    if (target?.kind !== Kind.Scalar) return { name, builder: target?.builder };
    const append = (start: number): void => void this.scanner.afterPart(this.value(target, start, 1), CLOSE_OBJECT);
    return { name, builder: target.builder, append, parser: target.writer?.kernel };
  }

  private readonly readRow = (start: number): number => this.members(this.root, start, this.row++, 0);

  private target(builder: ColumnBuilder, column: string, path: string, declared: boolean): Target {
    this.targetCount++;
    const { type } = builder;
    const kind = kindOf(type);
    const child = (part: ColumnBuilder, step: string): Target => this.target(part, column, path + step, declared);
    let children: Target[] = [];
    let keys: KeyTable<Target> | undefined;
    if (type.kind === "struct") {
      children = type.fields.map(({ name }, i) => child(builder.children[i], `.${name}`));
      keys = new KeyTable(this.scanner);
      for (const [i, { name }] of type.fields.entries()) keys.add(name, children[i]);
    } else if (kind !== Kind.Scalar) {
      children = (kind === Kind.Map ? builder.children[0] : builder).children.map((part) => child(part, "[]"));
    }
    const { schema, dateOrder } = this.options;
    const spelling = { declared, schema, decimal: ".", statedOrder: dateOrder } as const;
    const writer = kind === Kind.Scalar ? new CellWriter(builder, column, spelling) : undefined;
    return { kind, builder, column, path, declared, writer, children, keys };
  }

  /** Reads an object into row `row` of its target's children. */
  private members(target: Target, start: number, row: number, depth: number): number {
    const { scanner } = this;
    const { bytes } = scanner;
    const keys = target.keys as KeyTable<Target>;
    let found = 0;
    keys.startObject();
    let at = scanner.skipSpace(start + 1);
    while (bytes[at] !== CLOSE_OBJECT) {
      const member = keys.find(at);
      if (member === undefined) this.checkUnknownKey(target, at, keys.end);
      at = scanner.skipColon(keys.end);
      if (member === undefined || member.kind === Kind.Skipped) at = scanner.skipValue(at, depth + 1);
      else {
        if (member.builder.length > row)
          throw new TextFault("CORRUPT_DATA", scanner.base + at, "the key appears twice in one object.", member.path);
        at = this.value(member, at, depth + 1);
        found++;
      }
      at = scanner.afterPart(at, CLOSE_OBJECT);
    }
    if (found < target.children.length) {
      for (const { builder } of target.children) if (builder.length === row) builder.appendNull();
    }
    return at + 1;
  }

  private value(target: Target, start: number, depth: number): number {
    const { scanner } = this;
    const { kind, builder } = target;
    const first = scanner.bytes[start];
    if (first === START_OF_NULL) {
      builder.appendNull();
      return scanner.skipLiteral(start);
    }
    if (kind === Kind.Text) return this.text(builder, start, depth);
    if (kind === Kind.Scalar) return this.scalar(target, start);
    if (first !== (kind === Kind.List ? OPEN_ARRAY : OPEN_OBJECT)) throw this.misfit(target, start);
    const end =
      kind === Kind.Struct ? this.members(target, start, builder.length, depth) : this.items(target, start, depth);
    builder.endNested();
    return end;
  }

  /** A string's characters, or the JSON of any other value. */
  private text(builder: ColumnBuilder, start: number, depth: number): number {
    const { scanner } = this;
    const { bytes } = scanner;
    const isString = bytes[start] === QUOTE;
    const end = isString ? scanner.skipString(start) : scanner.skipValue(start, depth);
    if (!isString) builder.appendBytes(bytes, start, end);
    else {
      builder.reserve(1);
      const out = builder.reserveBytes(end - start + COPY_SLACK);
      if (!scanner.escaped) copyWords(scanner.view, start + 1, end - 1, builder.view, out);
      builder.offsets[++builder.length] = scanner.escaped
        ? scanner.unescape(start + 1, end - 1, builder.values, out)
        : out + end - start - 2;
    }
    return end;
  }

  private scalar(target: Target, start: number): number {
    const { scanner } = this;
    const { bytes } = scanner;
    const { builder } = target;
    const writer = target.writer as CellWriter;
    const quotes = bytes[start] === QUOTE ? 1 : 0;
    // Only a stated type turns a string into something else.
    if ((quotes === 1 && !target.declared) || bytes[start] === OPEN_OBJECT || bytes[start] === OPEN_ARRAY)
      throw this.misfit(target, start);
    const end = quotes === 1 ? scanner.skipString(start) : scanner.skipLiteral(start);
    builder.reserve(1);
    if (writer.parse(bytes, start + quotes, end - quotes, builder, builder.length)) builder.length++;
    else {
      const problem = writer.append(quotes === 1 ? scanner.stringAt(start, end) : bytes.toString("latin1", start, end));
      if (problem !== undefined) throw new TextFault("SCHEMA_MISMATCH", scanner.base + start, problem, target.path);
    }
    return end;
  }

  /** The items of a list, or the entries of a map. */
  private items({ kind, builder, children }: Target, start: number, depth: number): number {
    const { scanner } = this;
    const close = kind === Kind.Map ? CLOSE_OBJECT : CLOSE_ARRAY;
    let at = scanner.skipSpace(start + 1);
    while (scanner.bytes[at] !== close) {
      if (kind === Kind.Map) {
        if (scanner.bytes[at] !== QUOTE) scanner.skipKey(at); // Which refuses it.
        at = this.value(children[1], scanner.skipColon(this.value(children[0], at, depth)), depth + 1);
        builder.children[0].endNested();
      } else at = this.value(children[0], at, depth + 1);
      at = scanner.afterPart(at, close);
    }
    return at + 1;
  }

  private checkUnknownKey(target: Target, start: number, end: number): void {
    if (this.options.ignoreUnknownKeys) return;
    const key = this.scanner.stringAt(start, end);
    const inner = target !== this.root;
    const hint = schemaHint(this.options.schema, inner ? target.column : key, UTF8);
    const ways = `Set ${hint} or another type, set -o jsonl.unknown-keys=ignore to drop it, or set -o sample-size=all to look at every row.`;
    const message = `this key is not in the ${target.declared ? "type that the option schema states" : "sample that the columns were inferred from"}. ${ways}`;
    throw new TextFault("SCHEMA_MISMATCH", this.scanner.base + start, message, inner ? `${target.path}.${key}` : key);
  }

  private misfit({ builder, column, path, declared }: Target, start: number): TextFault {
    const { scanner } = this;
    const end = scanner.skipValue(start, 0);
    const value =
      scanner.bytes[start] === QUOTE
        ? `the string ${shown(scanner.stringAt(start, end))}`
        : shown(scanner.bytes.toString("utf8", start, end));
    const problem = misfit(value, builder.type, column, { declared, schema: this.options.schema });
    return new TextFault("SCHEMA_MISMATCH", scanner.base + start, problem, path);
  }
}

function kindOf(type: DataType): Kind {
  switch (type.kind) {
    case "utf8":
    case "binary":
      return Kind.Text;
    case "struct":
      return Kind.Struct;
    case "list":
      return Kind.List;
    case "map":
      return Kind.Map;
    default:
      return Kind.Scalar;
  }
}
