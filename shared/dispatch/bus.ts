// How coordinators and workers talk. Any message may be lost, late or repeated.
import type { Cancel } from "../runtime/clock.ts";
import type { Account } from "../server/gate.ts";

/** One pass of one reader over one stream of a job. Each has its own job actor. */
export interface Reading {
  readonly job: string;
  readonly stream: number;
  /** Counts the readings of the stream. Only the latest may write the job's record. */
  readonly epoch: number;
}

/** A queue message: the reading has work for whichever slot is free. Its job actor picks the unit at the claim. */
export interface Offer extends Reading {
  readonly serial: number;
}

/** After an attempt that took less than this, its slot can go on to the next without a round through the queue. */
export const SHORT_ATTEMPT_MS = 1_000;

export interface Claim {
  readonly offer: Offer;
  readonly worker: string;
  readonly address: string;
  /** As in the worker's presence. */
  readonly protocol?: number;
}

export type ClaimAnswer = "granted" | "stale" | "avoided";

export type ClaimListener = (claim: Claim, answer: (answer: ClaimAnswer) => void) => void;

export interface Presence {
  readonly worker: string;
  readonly address: string;
  /** 0 from a worker that is leaving. */
  readonly slots: number;
  readonly busy: number;
  /** The first release gives neither. */
  readonly version?: string;
  readonly protocol?: number;
}

/** In slots. */
export interface Demand extends Reading {
  readonly user?: string;
  /** Those that it has included. */
  readonly wants: number;
  readonly running: number;
  /** It wants more, and none is free. */
  readonly waiting: boolean;
}

/** What a reading needs of its user's slots. Only a cluster with users sends it. */
export interface Usage extends Reading {
  readonly user?: string;
  readonly wants: number;
  /** The slots that it has, or may take until it reports again. */
  readonly holds: number;
  readonly waiting: boolean;
  /** Its place in the line of the user's readings. */
  readonly hadTurn: boolean;
  readonly since: number;
}

/** The users as one coordinator knows them. */
export interface Roster {
  readonly coordinator: string;
  /** When it read its file. */
  readonly readAt: number;
  readonly accounts?: readonly Account[];
}

/** What is broadcast, by topic. */
export interface Topics {
  presence: Presence;
  /** Asks every worker for its presence now. */
  "roll-call": Record<string, never>;
  roster: Roster;
  /** Asks every coordinator for its roster with the accounts. */
  "roster-call": Record<string, never>;
  demand: Demand;
  usage: Usage;
  /** The keys of the offers whose attempts a worker is running. Only a cluster with users sends it. */
  holding: { readonly offers: readonly string[] };
  /** A reading has more than its user's slots leave for it, so the worker should park this attempt if it can. */
  "give-back": { readonly offer: Offer };
  /** A job has less than its share, so each of these workers should park one long attempt. */
  "make-way": {
    readonly job: string;
    readonly workers: readonly string[];
    /** The jobs whose attempts may be parked; by default any other. */
    readonly displaces?: readonly string[];
    /** For the spare slot of a worker that can park nothing. */
    readonly offer?: Offer;
  };
  cancelled: { readonly job: string };
}

export function readingKey({ job, stream, epoch }: Reading): string {
  return `${job}.${stream}.${epoch}`;
}

export function offerKey(offer: Offer): string {
  return `${readingKey(offer)}.${offer.serial}`;
}

/** No method throws or rejects: what cannot be sent is lost, and the sender repeats what matters. */
export interface Bus {
  readonly connected: boolean;
  publish<Topic extends keyof Topics>(topic: Topic, message: Topics[Topic]): void;
  subscribe<Topic extends keyof Topics>(topic: Topic, listener: (message: Topics[Topic]) => void): Cancel;
  enqueue(offer: Offer): void;
  /** Takes one offer off the queue. Undefined after some time without one, or once the signal aborts. */
  dequeue(signal: AbortSignal): Promise<Offer | undefined>;
  /** "stale" too when no job actor answers in time. */
  claim(claim: Claim): Promise<ClaimAnswer>;
  answerClaims(reading: Reading, listener: ClaimListener): Cancel;
}
