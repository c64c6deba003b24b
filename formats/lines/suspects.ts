import { AS_FIRST_BYTE, AS_LAST_BYTE, EDGES, IF_EMPTY, RULES_BYTES } from "./kernels/layout.ts";

/** Says which strings may need more than a copy, in the form that the kernels read. */
export type Suspects = Uint8Array;

export interface SuspectRules {
  readonly anywhere: Iterable<number>;
  readonly first?: Iterable<number>;
  readonly last?: Iterable<number>;
  readonly empty?: boolean;
}

/** A string is a suspect if it has one of the bytes in the place that is named. */
export function suspectsOf({ anywhere, first = [], last = [], empty = false }: SuspectRules): Suspects {
  const rules = new Uint8Array(RULES_BYTES);
  for (const byte of anywhere) rules[(byte & 15) + 16 * (byte >>> 7)] |= 1 << ((byte >>> 4) & 7);
  for (const byte of first) rules[EDGES + byte] |= AS_FIRST_BYTE;
  for (const byte of last) rules[EDGES + byte] |= AS_LAST_BYTE;
  rules[IF_EMPTY] = Number(empty);
  return rules;
}
