// Strings with their control characters spelled as JSON spells them: C0, DEL, C1, line separators and bidi controls.
import { suspectsOf } from "../lines/suspects.ts";
import type { TextSink } from "../lines/text-sink.ts";

const QUOTE = 0x22;
const CONTROLS = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/u;
const LAST_CONTROL = 0x2069;

const CONTROL_ESCAPES = new Map<number, string>();
for (let code = 0; code <= LAST_CONTROL; code++) {
  if (CONTROLS.test(String.fromCharCode(code))) CONTROL_ESCAPES.set(code, `\\u${code.toString(16).padStart(4, "0")}`);
}
CONTROL_ESCAPES.set(0x09, "\\t").set(0x0a, "\\n").set(0x0d, "\\r");

interface Escaping {
  /** By code point. */
  readonly escapes: ReadonlyMap<number, string>;
  /** 1 for each byte that one of them starts with in UTF-8. */
  readonly firstBytes: Uint8Array;
}

function escapingOf(escapes: ReadonlyMap<number, string>): Escaping {
  const firstBytes = new Uint8Array(256);
  for (const code of escapes.keys()) firstBytes[Buffer.from(String.fromCharCode(code))[0]] = 1;
  return { escapes, firstBytes };
}

const VISIBLE = escapingOf(CONTROL_ESCAPES);
const JSON_STRING = escapingOf(new Map(CONTROL_ESCAPES).set(QUOTE, '\\"').set(0x5c, "\\\\"));

function suspiciousBytes({ firstBytes }: Escaping): number[] {
  return [...firstBytes.keys()].filter((byte) => firstBytes[byte] === 1);
}

export const JSON_SUSPECTS = suspectsOf({ anywhere: suspiciousBytes(JSON_STRING) });
/** The bytes without which `writeVisible` changes nothing. */
export const INVISIBLE_BYTES = suspiciousBytes(VISIBLE);

export function writeJsonString(sink: TextSink, text: Uint8Array, start = 0, end = text.length): void {
  sink.put(QUOTE);
  writeEscaped(sink, text, start, end, JSON_STRING);
  sink.put(QUOTE);
}

/** For people's eyes: a backslash stays as it is, so this cannot be read back. */
export function writeVisible(sink: TextSink, text: Uint8Array, start = 0, end = text.length): void {
  writeEscaped(sink, text, start, end, VISIBLE);
}

function writeEscaped(sink: TextSink, text: Uint8Array, start: number, end: number, escaping: Escaping): void {
  const { firstBytes, escapes } = escaping;
  for (let at = start; at < end; ) {
    sink.reserve(end - at);
    const { bytes } = sink;
    let to = sink.length;
    while (at < end && firstBytes[text[at]] === 0) bytes[to++] = text[at++];
    sink.length = to;
    if (at === end) return;
    const size = Math.min(text[at] < 0x80 ? 1 : text[at] < 0xe0 ? 2 : 3, end - at);
    let code = size === 1 ? text[at] : text[at] & (0xff >>> (size + 1));
    for (let i = 1; i < size; i++) code = (code << 6) | (text[at + i] & 0x3f);
    const escaped = escapes.get(code);
    if (escaped) sink.ascii(escaped);
    else sink.copy(text, at, at + size);
    at += size;
  }
}
