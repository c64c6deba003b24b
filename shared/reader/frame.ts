import type { IpcMessage } from "../columns/ipc/messages.ts";
import type { Wait } from "../runtime/patience.ts";
import type { Nulled } from "./nulled.ts";
import type { Profile } from "./profile.ts";

/** One record batch of a unit. With no rows it reports progress, or, if its cursors are equal, only life. */
export interface Frame extends IpcMessage {
  readonly rowCount: number;
  readonly start: Uint8Array;
  readonly end: Uint8Array;
  /** On the last frame of an attempt. A stream that ends without one has failed. */
  readonly ending?: Ending;
  /** What the attempt spent since its last frame. */
  readonly profile?: Profile;
  /** Of the source's rows between the two cursors. */
  readonly nulled?: Nulled;
  /** From a query's final step: what one of its scans is waiting for. */
  readonly waiting?: Wait;
  /** On the last frame of a final step: what the later pages of its scans' plans warn of. */
  readonly warnings?: readonly string[];
  /** On a relay's own sign of life: the bytes that it has got from the worker since its last frame. */
  readonly bytesAtRelay?: number;
}

export interface Ending {
  /** A parked attempt gave up its slot before the end of the unit, which is no failure. */
  readonly kind: "complete" | "parked";
  /** The rows of all frames of the attempt, this one included. */
  readonly rows: number;
  /** It was parked because its worker is stopping. */
  readonly drained?: boolean;
}

export const START_OF_UNIT: Uint8Array = new Uint8Array(0);

export function sameCursor(a: Uint8Array, b: Uint8Array): boolean {
  return Buffer.compare(a, b) === 0;
}
