import { asObject, objectOfJson } from "../../../formats/json-object.ts";
import { bufferOf } from "../../../shared/columns/column.ts";
import { corruptData, ignoring, notSupported, type TrawlError } from "../../../shared/runtime/errors.ts";
import type { Storage } from "../../../shared/storage/storage.ts";

/** A JSON object of Paimon's. Unknown keys are ignored; a wrong or missing one is CORRUPT_DATA that names `origin`. */
export class MetadataJson {
  private readonly members: Record<string, unknown>;

  constructor(
    value: unknown,
    readonly origin: string,
    /** The text that it was parsed from, and the keys that lead to it there. */
    private readonly source?: { readonly text: string; readonly path: readonly string[] },
  ) {
    if (typeof value !== "object" || value === null || Array.isArray(value)) throw this.damaged("an object is missing");
    this.members = value as Record<string, unknown>;
  }

  /** The parser's own message is left out, as it quotes text that may be a secret. */
  static parse(text: string, origin: string): MetadataJson {
    const members = objectOfJson(text);
    if (members === undefined) throw corruptData(`${origin} is cut or damaged: it is not a JSON object.`);
    return new MetadataJson(members, origin, { text, path: [] });
  }

  has(key: string): boolean {
    return this.members[key] !== undefined && this.members[key] !== null;
  }

  raw(key: string): unknown {
    return this.members[key];
  }

  text(key: string): string {
    return this.checked(key, typeof this.members[key] === "string");
  }

  optionalText(key: string): string | undefined {
    return this.has(key) ? this.text(key) : undefined;
  }

  number(key: string): number {
    return this.checked(key, typeof this.members[key] === "number");
  }

  optionalNumber(key: string): number | undefined {
    return this.has(key) ? this.number(key) : undefined;
  }

  /** With all its digits, which a double lacks for the identifier of a batch commit or for a watermark. */
  async optionalLong(key: string): Promise<bigint | undefined> {
    const value = this.optionalNumber(key);
    if (value === undefined || Number.isSafeInteger(value) || this.source === undefined) {
      return value === undefined ? undefined : BigInt(this.checked<number>(key, Number.isInteger(value)));
    }
    const exact = (await import("lossless-json")).parse(this.source.text, null, (digits) => digits);
    const digits = String([...this.source.path, key].reduce((json, step) => asObject(json)?.[step], exact));
    this.checked(key, /^-?\d{1,19}$/.test(digits));
    return BigInt(digits);
  }

  object(key: string): MetadataJson {
    const source = this.source && { ...this.source, path: [...this.source.path, key] };
    return new MetadataJson(this.checked(key, this.has(key)), this.origin, source);
  }

  objects(key: string): MetadataJson[] {
    return this.checked<unknown[]>(key, Array.isArray(this.members[key])).map(
      (it) => new MetadataJson(it, this.origin),
    );
  }

  /** Empty when absent. */
  texts(key: string): string[] {
    return this.has(key) ? this.checked<unknown[]>(key, Array.isArray(this.members[key])).map(String) : [];
  }

  /** Empty when absent. */
  textMap(key: string): Record<string, string> {
    const entries = this.has(key) ? Object.entries(this.object(key).members) : [];
    return Object.fromEntries(entries.flatMap(([name, value]) => (value === null ? [] : [[name, String(value)]])));
  }

  /** The format's `version`, 1 when absent. */
  version(newest: number): number {
    const version = this.optionalNumber("version") ?? 1;
    if (version <= newest) return version;
    throw notSupported(`${this.origin} has version ${version}; trawl reads up to ${newest}.`);
  }

  private checked<Value>(key: string, valid: boolean): Value {
    if (!valid) throw this.damaged(`"${key}" is missing or has the wrong type`);
    return this.members[key] as Value;
  }

  private damaged(how: string): TrawlError {
    return corruptData(`${this.origin} is damaged: ${how}.`);
  }
}

export async function readTextIfPresent(storage: Storage, uri: string): Promise<string | undefined> {
  const bytes = await storage.readAll(uri).catch(ignoring("FILE_MISSING"));
  return bytes && bufferOf(bytes).toString();
}
