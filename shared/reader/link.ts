// What a reader and its job actor say to each other. Units are numbered within the stream that is being read.
import type { PlanOutline } from "../jobs/plan.ts";
import type { ErrorData } from "../runtime/errors.ts";
import type { Wait } from "../runtime/patience.ts";
import type { Nulled } from "./nulled.ts";
import type { Profile } from "./profile.ts";

/** How often a worker shows that an attempt lives, unless its assignment says otherwise. */
export const PULSE_MS = 500;

export interface Progress {
  readonly units: number;
  readonly rows: number;
  readonly bytes: number;
  /** Attempts that failed, or that were started beside a straggler. */
  readonly retries: number;
  /** Of all attempts, also those whose rows were not used. */
  readonly profile?: Profile;
  /** Of the frames that were accepted. */
  readonly nulled?: Nulled;
  /** Only while an outage holds the job up. */
  readonly waiting?: Wait;
}

export const NO_PROGRESS: Progress = { units: 0, rows: 0, bytes: 0, retries: 0 };

export interface Want {
  readonly attempt: number;
  readonly unit: number;
  /** Workers to pass over while there is any other. */
  readonly avoid: readonly string[];
}

export interface AttemptReport {
  readonly attempt: number;
  readonly outcome: "complete" | "parked" | "failed" | "dropped";
  readonly rows: number;
  readonly bytes: number;
  readonly error?: ErrorData;
  /** It was parked because its worker is stopping. */
  readonly drained?: boolean;
}

export type ReaderMessage =
  | ({ readonly type: "want" } & Want)
  | ({ readonly type: "ended" } & AttemptReport)
  | { readonly type: "progress"; readonly progress: Progress }
  | { readonly type: "finish"; readonly progress: Progress; readonly error?: ErrorData };

export interface Capacity {
  readonly workers: number;
  readonly slots: number;
  /** Why the actor cannot find a slot or the next units, for now. */
  readonly outage?: ErrorData;
}

export interface Assignment<Ticket> {
  readonly attempt: number;
  readonly worker: string;
  readonly address: string;
  readonly ticket: Ticket;
  readonly pulseMs?: number;
  /** The attempt is a query's final step, which cannot be resumed. Start no other beside it, and do not drop it. */
  readonly isSole?: boolean;
}

export type JobMessage<Ticket> =
  /** Sent first and then every second, so it is also the sign of life. */
  | ({ readonly type: "capacity" } & Capacity)
  /** Sent after the first capacity, and whenever the plan has grown. */
  | ({ readonly type: "planned" } & PlanOutline)
  | ({ readonly type: "assigned" } & Assignment<Ticket>)
  /** The last message. After a retryable error the reader may attach again, here or elsewhere. */
  | { readonly type: "closed"; readonly error?: ErrorData };

export interface JobLink {
  send(message: ReaderMessage): void;
  /** Leaves without a `finish`. No message arrives afterwards. */
  close(): void;
}

/** Never throws, and never calls back before it has returned. */
export type Attach<Ticket> = (onMessage: (message: JobMessage<Ticket>) => void) => JobLink;

/** How a reading ended. An abandoned one may go on elsewhere. */
export type Outcome =
  { readonly state: "succeeded" | "abandoned" } | { readonly state: "failed"; readonly error: ErrorData };
