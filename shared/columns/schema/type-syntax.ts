// Reads types and schemas in SQL's spelling. docs/types.md has the table.
import { invalidRequest, type TrawlError } from "../../runtime/errors.ts";
import { didYouMean } from "../../runtime/nearest.ts";
import {
  BINARY,
  BOOL,
  DATE,
  type DataType,
  type Field,
  FLOAT32,
  FLOAT64,
  field,
  MAX_NESTING,
  NULL,
  OBJECT_ID,
  type TimeUnit,
  UTF8,
  UUID,
} from "../types.ts";
import { BSON_PATH, BSON_TYPES, type BsonTypeName, bsonField } from "./bson-types.ts";
import { INTEGER_NAMES, PLAIN_NAME } from "./format-type.ts";

const UNITS: readonly TimeUnit[] = ["s", "ms", "us", "ns"];

const PLAIN_TYPES = new Map<string, DataType>([
  ...spelled(NULL, "NULL"),
  ...spelled(BOOL, "BOOLEAN", "BOOL"),
  ...([8, 16, 32, 64] as const).flatMap((bits) => [
    ...spelled({ kind: "int", bits, signed: true }, INTEGER_NAMES[bits], `INT${bits}`),
    ...spelled({ kind: "int", bits, signed: false }, `U${INTEGER_NAMES[bits]}`, `UINT${bits}`),
  ]),
  ...spelled({ kind: "int", bits: 32, signed: true }, "INTEGER"),
  ...spelled({ kind: "int", bits: 64, signed: true }, "LONG"),
  ...spelled({ kind: "float", bits: 16 }, "FLOAT16"),
  ...spelled(FLOAT32, "FLOAT", "REAL", "FLOAT32"),
  ...spelled(FLOAT64, "DOUBLE", "FLOAT64"),
  ...spelled(DATE, "DATE"),
  ...spelled(UUID, "UUID"),
  ...spelled(OBJECT_ID, "OBJECTID"),
  ...spelled({ kind: "binary", large: true }, "LARGE_BINARY"),
]);

const TYPES_WITH_ARGUMENTS = new Map<string, (parser: TypeParser) => DataType>([
  ...spelled((parser: TypeParser) => parser.ignoringLength(UTF8), "STRING", "VARCHAR", "CHAR", "TEXT"),
  ...spelled((parser: TypeParser) => parser.ignoringLength(BINARY), "BINARY", "VARBINARY", "BYTES", "BLOB"),
  ...spelled((parser: TypeParser) => parser.fixedBinary(), "FIXED_BINARY"),
  ...spelled((parser: TypeParser) => parser.decimal(), "DECIMAL", "NUMERIC"),
  ...spelled((parser: TypeParser): DataType => ({ kind: "time", unit: parser.unit() }), "TIME"),
  ...spelled((parser: TypeParser): DataType => ({ kind: "duration", unit: parser.unit() }), "DURATION"),
  ...spelled((parser: TypeParser) => parser.timestamp(false), "TIMESTAMP", "DATETIME", "TIMESTAMP_NTZ"),
  ...spelled((parser: TypeParser) => parser.timestamp(true), "TIMESTAMPTZ", "TIMESTAMP_LTZ"),
  ...spelled((parser: TypeParser) => parser.list(), "ARRAY", "LIST"),
  ...spelled((parser: TypeParser) => parser.map(), "MAP"),
  ...spelled((parser: TypeParser) => parser.struct(), "STRUCT", "ROW"),
]);

function spelled<const Meaning>(meaning: Meaning, ...names: string[]): [string, Meaning][] {
  return names.map((name) => [name, meaning]);
}

const TOKEN = /-- .*|`(?:[^`]|``)*`|"(?:[^"]|"")*"|'(?:[^']|'')*'|[\p{L}\p{M}\p{N}_$@.-]+|\S/gu;
const STEP = /`(?:[^`]|``)*`|"(?:[^"]|"")*"|[\p{L}\p{M}\p{N}_$@-]+/u.source;
const PATH = new RegExp(`^(?:${STEP})(?:\\.(?:${STEP}))*`, "u");

function isQuoted(token: string): boolean {
  return token.length > 1 && "`\"'".includes(token[0]);
}

function unquote(token: string): string {
  return isQuoted(token) ? token.slice(1, -1).replaceAll(token[0].repeat(2), token[0]) : token;
}

/** Reads "a BIGINT, b ARRAY<STRING>". Anything else is INVALID_REQUEST, with the position. */
export function parseFields(text: string): Field[] {
  return new TypeParser(text, false).schema();
}

/** Also reads BSON's own types, and paths: "_id OBJECTID, city STRING FROM address.city". */
export function parseBsonFields(text: string): Field[] {
  return new TypeParser(text, true).schema();
}

class TypeParser {
  private readonly tokens: RegExpExecArray[];
  private at = 0;
  private depth = 0;

  constructor(
    private readonly text: string,
    private readonly forBson: boolean,
  ) {
    this.tokens = [...text.matchAll(TOKEN)].filter(([token]) => !token.startsWith("-- "));
  }

  schema(): Field[] {
    const fields = this.fields();
    if (this.at < this.tokens.length) throw this.expected("a comma");
    return fields;
  }

  ignoringLength(type: DataType): DataType {
    if (this.accept("(")) this.closing(this.integer("a length", 1, 2 ** 31 - 1), ")");
    return type;
  }

  fixedBinary(): DataType {
    this.expect("(");
    return { kind: "fixedBinary", width: this.closing(this.integer("a width", 1, 2 ** 20), ")") };
  }

  decimal(): DataType {
    if (!this.accept("(")) throw this.expected("a precision and a scale, as in DECIMAL(10,2)");
    const precision = this.integer("a precision", 1, 76);
    const scale = this.accept(",") ? this.integer("a scale", 0, precision) : 0;
    return this.closing({ kind: "decimal", precision, scale }, ")");
  }

  unit(): TimeUnit {
    if (!this.accept("(")) return "us";
    return UNITS[Math.ceil(this.closing(this.integer("a precision", 0, 9), ")") / 3)];
  }

  timestamp(zoned: boolean): DataType {
    const unit = this.unit();
    const withZone = zoned || this.accept("WITH", "TIME", "ZONE") || this.accept("WITH", "LOCAL", "TIME", "ZONE");
    if (withZone) return { kind: "timestamp", unit, zone: this.peek().startsWith("'") ? this.name() : "UTC" };
    this.accept("WITHOUT", "TIME", "ZONE");
    return { kind: "timestamp", unit };
  }

  list(): DataType {
    this.expect("<");
    const item = this.typed("item");
    if (!this.accept(",")) return this.closing({ kind: "list", item }, ">");
    return this.closing({ kind: "fixedList", item, size: this.integer("a size", 1, 2 ** 20) }, ">");
  }

  map(): DataType {
    this.expect("<");
    const key = { ...this.closing(this.typed("key"), ","), nullable: false };
    return this.closing({ kind: "map", key, value: this.typed("value") }, ">");
  }

  struct(): DataType {
    if (this.accept("(")) return this.closing({ kind: "struct", fields: this.fields() }, ")");
    this.expect("<");
    return this.closing({ kind: "struct", fields: this.peek() === ">" ? [] : this.fields() }, ">");
  }

  private fields(): Field[] {
    const fields = new Map<string, Field>();
    do {
      const name = this.name();
      if (fields.has(name)) throw this.invalid(`the name "${name}" is used twice.`, this.at - 1);
      this.accept(":");
      const typed = this.typed(name);
      const hasPath = this.forBson && this.accept("FROM");
      fields.set(name, hasPath ? { ...typed, metadata: { ...typed.metadata, [BSON_PATH]: this.path() } } : typed);
    } while (this.accept(","));
    return [...fields.values()];
  }

  /** Read from the text, because a token may hold several steps, or only the dot between two. */
  private path(): string {
    for (const whole of ["$ROOT", "$REST"]) if (this.accept(whole)) return whole;
    const start = this.tokens[this.at]?.index ?? this.text.length;
    const path = PATH.exec(this.text.slice(start))?.[0];
    if (path === undefined) throw this.expected("a path such as address.city");
    while (this.tokens[this.at]?.index < start + path.length) this.at++;
    const last = this.tokens[this.at - 1];
    if (last.index + last[0].length > start + path.length)
      throw this.invalid("a path cannot end in a dot.", this.at - 1);
    return JSON.stringify([...path.matchAll(new RegExp(STEP, "gu"))].map(([step]) => unquote(step)));
  }

  private name(): string {
    const token = this.peek();
    if (!isQuoted(token) && !/^[\p{L}\p{N}_$@]/u.test(token)) throw this.expected("a name");
    this.at++;
    return unquote(token);
  }

  private typed(name: string): Field {
    if (this.depth++ > MAX_NESTING) throw this.invalid(`types may be nested at most ${MAX_NESTING} deep.`);
    const named = this.bsonTypeNames().find((candidate) => this.accept(candidate));
    const typed = named === undefined ? field(name, this.type()) : bsonField(name, named);
    this.depth--;
    return { ...typed, nullable: !this.accept("NOT", "NULL") };
  }

  private bsonTypeNames(): BsonTypeName[] {
    return this.forBson ? (Object.keys(BSON_TYPES) as BsonTypeName[]) : [];
  }

  private type(): DataType {
    if (this.accept("DOUBLE", "PRECISION")) return FLOAT64;
    const word = this.peek();
    if (!PLAIN_NAME.test(word)) throw this.expected("a type");
    this.at++;
    const type = PLAIN_TYPES.get(word.toUpperCase()) ?? TYPES_WITH_ARGUMENTS.get(word.toUpperCase())?.(this);
    if (type) return type;
    const nearest = didYouMean(word, [...PLAIN_TYPES.keys(), ...TYPES_WITH_ARGUMENTS.keys(), ...this.bsonTypeNames()]);
    throw this.invalid(`unknown type "${word}".${nearest} A name with spaces goes in \`backquotes\`.`, this.at - 1);
  }

  private integer(what: string, min: number, max: number): number {
    const value = /^\d+$/.test(this.peek()) ? Number(this.peek()) : -1;
    if (value < min || value > max) throw this.expected(`${what} from ${min} to ${max}`);
    this.at++;
    return value;
  }

  private peek(ahead = 0): string {
    return this.tokens[this.at + ahead]?.[0] ?? "";
  }

  private accept(...words: string[]): boolean {
    const found = words.every((word, i) => this.peek(i).toUpperCase() === word);
    if (found) this.at += words.length;
    return found;
  }

  private expect(symbol: string): void {
    if (!this.accept(symbol)) throw this.expected(`"${symbol}"`);
  }

  private closing<const Value>(value: Value, symbol: string): Value {
    this.expect(symbol);
    return value;
  }

  private expected(what: string): TrawlError {
    return this.invalid(`expected ${what}, but found ${this.peek() ? `"${this.peek()}"` : "the end"}.`);
  }

  private invalid(reason: string, token = this.at): TrawlError {
    const position = (this.tokens[token]?.index ?? this.text.length) + 1;
    return invalidRequest(`Invalid schema at position ${position}: ${reason}`);
  }
}
