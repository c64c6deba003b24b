// The format of Java's Roaring64Bitmap, which has no specification: a radix tree of the values' highest six bytes, whose
// leaves point into a list of containers. Keys are kept here as six Latin-1 characters, which sort as their bytes do.
import { cached } from "../../../../../shared/runtime/cached.ts";
import { BitmapInput, littleEndian } from "./bytes.ts";
import { type Container, encodeContainer, type Form, readContainer, unite } from "./container.ts";

const KEY_BYTES = 6;
const FORMS: readonly Form[] = ["runs", "bitmap", "array"];
/** The kinds of inner node, in the order of their numbers. */
const BRANCHES = [
  { most: 4, bodyBytes: 4 },
  { most: 16, bodyBytes: 16 },
  { most: 48, bodyBytes: 256 },
  { most: 256, bodyBytes: 32 },
];
const LEAF = BRANCHES.length;
const NOT_TRIMMED = 0xfe;

interface Bitmap {
  /** In the order of Java's list. */
  readonly containers: Map<string, Container>;
  /** The length of that list, whose empty places are written too. */
  readonly capacity: number;
}

type Leaf = readonly [key: string, place: number];

/** Throws a RangeError if either is no such bitmap. */
export function union64(kept: Uint8Array, added: Uint8Array): Uint8Array {
  let { containers, capacity } = parse(kept);
  unite(containers, new Map([...parse(added).containers].sort(([a], [b]) => (a < b ? -1 : 1))));
  while (capacity < containers.size) capacity += Math.max(capacity >> 1, 1);
  return serialize({ containers, capacity });
}

function parse(bytes: Uint8Array): Bitmap {
  const input = new BitmapInput(bytes);
  const tag = input.unsigned(1);
  if (tag === 0 && bytes.length === 1) return { containers: new Map(), capacity: 0 };
  if (tag !== 1) throw new RangeError("Its first byte is unknown.");
  input.take(8);
  const keys = new Map<number, string>();
  for (let nodesLeft = 1; nodesLeft > 0; nodesLeft--) {
    const [kind, children] = [input.unsigned(1), input.unsigned(2)];
    input.take(input.unsigned(1));
    if (kind > LEAF) throw new RangeError("A node is of an unknown kind.");
    if (kind < LEAF) {
      input.take(BRANCHES[kind].bodyBytes);
      nodesLeft += children;
      continue;
    }
    const key = input.take(KEY_BYTES).toString("latin1");
    keys.set(input.unsigned(4), key);
    input.take(4);
  }
  // Java starts a second list only after two billion containers.
  if (input.unsigned(4) !== 1) throw new RangeError("It has not one list of containers.");
  input.take(1);
  const capacity = input.unsigned(4);
  const containers = new Map<string, Container>();
  for (let place = 0; place < capacity; place++) {
    if (input.unsigned(1) === 0) continue;
    const [form, key] = [FORMS[input.unsigned(1)], keys.get(place)];
    if (form === undefined) throw new RangeError("A container is of an unknown kind.");
    const container = readContainer(input, form, input.unsigned(4));
    if (key !== undefined) containers.set(key, container);
  }
  if (containers.size !== keys.size) throw new RangeError("A container is missing.");
  return { containers, capacity };
}

function serialize({ containers, capacity }: Bitmap): Uint8Array {
  const { size } = containers;
  if (size === 0) return Buffer.of(0);
  const parts = [Buffer.of(1), littleEndian(4, [size, 0])];
  writeNode(
    [...containers.keys()].map((key, place) => [key, place]),
    0,
    parts,
  );
  parts.push(littleEndian(4, [1]), Buffer.of(NOT_TRIMMED), littleEndian(4, [capacity]));
  for (const container of containers.values()) {
    const { form, cardinality, bytes } = encodeContainer(container);
    parts.push(Buffer.of(1, FORMS.indexOf(form)), littleEndian(4, [cardinality]), bytes);
  }
  return Buffer.concat([...parts, Buffer.alloc(capacity - size), littleEndian(4, [size, 0, 0, size - 1])]);
}

/** `leaves` agree in their first `depth` bytes, and are in the order that they were added in. */
function writeNode(leaves: readonly Leaf[], depth: number, parts: Buffer[]): void {
  const [[first, place]] = leaves;
  if (leaves.length === 1) {
    parts.push(Buffer.of(LEAF, 0, 0, 0), Buffer.from(first, "latin1"), littleEndian(4, [place, 0]));
    return;
  }
  let fork = depth;
  while (leaves.every(([key]) => key[fork] === first[fork])) fork++;
  const children = new Map<number, Leaf[]>();
  for (const leaf of leaves) cached(children, leaf[0].charCodeAt(fork), (): Leaf[] => []).push(leaf);
  const kind = BRANCHES.findIndex(({ most }) => children.size <= most);
  const prefix = Buffer.from(first.slice(depth, fork), "latin1");
  parts.push(Buffer.of(kind), littleEndian(2, [children.size]), Buffer.of(prefix.length), prefix);
  parts.push(branchBody(kind, [...children.keys()]));
  for (const [, below] of [...children].sort(([a], [b]) => a - b)) writeNode(below, fork + 1, parts);
}

/** Says which bytes have a child. Java packs them into big-endian words, and writes those little-endian. */
function branchBody(kind: number, bytes: readonly number[]): Buffer {
  const { most, bodyBytes } = BRANCHES[kind];
  const body = Buffer.alloc(bodyBytes, most === 48 ? 0xff : 0);
  const sorted = bytes.slice(0, 16).sort((a, b) => a - b);
  if (most === 256) {
    for (const byte of bytes) body[byte >>> 3] |= 1 << (byte & 7);
    return body;
  }
  if (most === 48) for (const [slot, byte] of [...sorted, ...bytes.slice(16)].entries()) body[byte] = slot;
  else body.set(sorted);
  return most === 4 ? body.swap32() : body.swap64();
}
