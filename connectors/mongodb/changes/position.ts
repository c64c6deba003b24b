// A position is a cluster time as one whole number: its seconds, then its increment in nine digits.
import { invalidOption, type Options } from "../../../shared/runtime/options.ts";

export const POSITIONS_A_SECOND = 1_000_000_000n;
const SYNTAX = /^(?:(\d{1,10}):(\d{1,9})|(\d{1,19}))$/;
const END_OF_TIME = 2n ** 32n * POSITIONS_A_SECOND;
const EXAMPLE = "a position, or a cluster time such as 1767225600:1";

export interface TimeParts {
  /** Seconds since 1970. */
  readonly t: number;
  readonly i: number;
}

/** The changes after `from`, up to and with `to`, which is the present if undefined. */
export interface ChangeBounds {
  readonly from: bigint;
  readonly to?: bigint;
}

export function positionOf({ t, i }: TimeParts): bigint {
  return BigInt(t) * POSITIONS_A_SECOND + BigInt(i);
}

export function partsOf(position: bigint): TimeParts {
  return { t: Number(position / POSITIONS_A_SECOND), i: Number(position % POSITIONS_A_SECOND) };
}

export function describePosition(position: bigint): string {
  const { t, i } = partsOf(position);
  return `cluster time ${t}:${i} (${new Date(t * 1000).toISOString().replace(".000", "")})`;
}

export function positionOption(options: Options, name: string): bigint | undefined {
  const text = options[name];
  const position = text === undefined ? undefined : parsePosition(text);
  if (text !== undefined && !position) throw invalidOption(name, text, EXAMPLE);
  return position;
}

export function boundsOption(options: Options, name: string): ChangeBounds | undefined {
  const text = options[name];
  if (text === undefined) return undefined;
  const [first, second = "latest", ...others] = text.split(",").map((part) => part.trim());
  const [from, to] = [first, second].map(parsePosition);
  const hasEnd = second === "latest" || (from !== undefined && to !== undefined && from <= to);
  if (from !== undefined && hasEnd && others.length === 0) return { from, to };
  throw invalidOption(name, text, `FROM,TO or FROM,latest, in ascending order, and each ${EXAMPLE}`);
}

function parsePosition(text: string): bigint | undefined {
  const [match, t, i, whole] = SYNTAX.exec(text) ?? [];
  if (match === undefined) return undefined;
  const position = whole === undefined ? positionOf({ t: Number(t), i: Number(i) }) : BigInt(whole);
  return position < END_OF_TIME ? position : undefined;
}
