import {
  type ClientReadableStream,
  type ClientUnaryCall,
  type Metadata,
  type requestCallback,
  status,
} from "@grpc/grpc-js";
import type { ScanServiceClient } from "../proto/generated/trawl/v1/ScanService.ts";
import { callMetadata, messagesOf, openClient } from "../shared/grpc/client.ts";
import { fromStatus } from "../shared/grpc/errors.ts";
import { decodeJobMessage, encodeReaderMessage } from "../shared/grpc/link-messages.ts";
import { trawlProto } from "../shared/grpc/protos.ts";
import type { JobLink, JobMessage } from "../shared/reader/link.ts";
import { collect } from "../shared/runtime/concurrency.ts";
import { TrawlError } from "../shared/runtime/errors.ts";
import { patiently, type Waiting } from "../shared/runtime/patience.ts";
import { backOff } from "../shared/runtime/retry.ts";
import { onAbort } from "../shared/runtime/signals.ts";
import { FIRST_RELEASE, VERSION, VERSION_HEADER } from "../shared/runtime/version.ts";
import type { ClientSecurity } from "../shared/server/security.ts";

/** How long a frozen coordinator can go unnoticed. One that was given up may only be slow, so each next try gets longer. */
const SILENCE_MS = { first: 4_000, longest: 32_000 };
/** A call that does not wait out an outage ends after this many rounds of all coordinators, which take a few seconds. */
const QUICK_ROUNDS = { refused: 5, silent: 2 };

/** Makes a call wait out an outage, once any coordinator has answered and so shown that the address is right. */
export type PatientCall = Pick<Waiting, "patienceMs" | "onWait">;

interface CallTerms {
  readonly patient?: PatientCall;
  /** What the request holds that the first release would ignore, and so answer wrongly, such as "a shard". */
  readonly novelty?: string;
}

/** Cancels a call whose headers show that its coordinator is too old for it. */
type Vet = (call: ClientUnaryCall) => void;

export type UnaryCall<Reply> = (
  client: ScanServiceClient,
  metadata: Metadata,
  done: requestCallback<Reply>,
) => ClientUnaryCall;
type StreamingCall<Reply> = (client: ScanServiceClient, metadata: Metadata) => ClientReadableStream<Reply>;

/** Several equal coordinators as one. Every call must be safe to repeat. */
export class Coordinators {
  private readonly clients = new Map<string, ScanServiceClient>();
  private turn = 0;
  private hasAnswered = false;
  /** Since a reading last ended at its coordinator. */
  private lostLinks = 0;

  constructor(
    private readonly addresses: readonly string[],
    private readonly security: ClientSecurity,
  ) {}

  /** The one that last worked, or is next to be tried. */
  get address(): string {
    return this.addresses[this.turn % this.addresses.length];
  }

  ask<Reply>(start: UnaryCall<Reply>, signal: AbortSignal, patient?: PatientCall, novelty?: string): Promise<Reply> {
    return this.withFailover(signal, { patient, novelty }, (client, vet) => {
      return new Promise((resolve, reject) => {
        const call = start(client, callMetadata(this.security), (error, reply) => {
          forget();
          if (reply === undefined) reject(error);
          else resolve(reply);
        });
        const forget = onAbort(signal, () => call.cancel());
        vet(call);
      });
    });
  }

  gather<Reply>(start: StreamingCall<Reply>, signal: AbortSignal): Promise<Reply[]> {
    return this.withFailover(signal, {}, (client) => {
      const call = start(client, callMetadata(this.security));
      return collect(messagesOf(call, signal));
    });
  }

  /** For more replies than should be held. Another coordinator is tried only until the first has come. */
  async *stream<Reply>(start: StreamingCall<Reply>, signal: AbortSignal, novelty?: string): AsyncGenerator<Reply> {
    const [first, rest] = await this.withFailover(signal, { novelty }, async (client, vet) => {
      const call = start(client, callMetadata(this.security));
      vet(call);
      const replies = messagesOf(call, signal);
      return [await replies.next(), replies] as const;
    });
    const { address } = this;
    try {
      if (!first.done) yield first.value;
      yield* rest;
    } catch (error) {
      throw failureOf(error, address);
    } finally {
      await rest.return(undefined);
    }
  }

  attach(ticket: Uint8Array, onMessage: (message: JobMessage<Uint8Array>) => void): JobLink {
    const { address, turn } = this;
    const call = this.client(silenceAfter(this.lostLinks)).Attach(callMetadata(this.security));
    let open = true;
    let finished = false;
    const tell = (message: JobMessage<Uint8Array> | undefined): void => {
      if (message?.type === "closed") finished = !message.error?.retryable;
      if (open && message !== undefined) onMessage(message);
    };
    call.on("data", (message) => tell(decodeJobMessage(message)));
    call.on("error", (error) => tell({ type: "closed", error: failureOf(error, address).toData() }));
    call.write({ ticket, followsPlan: true });
    return {
      send: (message) => call.write(encodeReaderMessage(message)),
      close: () => {
        open = false;
        call.cancel();
        this.lostLinks = finished ? 0 : this.lostLinks + 1;
        if (!finished) this.moveOn(turn);
      },
    };
  }

  private client(silenceMs: number): ScanServiceClient {
    const { address } = this;
    const key = `${address} ${silenceMs}`;
    const client = this.clients.get(key) ?? openClient(trawlProto.ScanService, address, this.security, silenceMs);
    this.clients.set(key, client);
    return client;
  }

  /** Several calls may find the same coordinator dead; only the first moves on. */
  private moveOn(failedTurn: number): void {
    if (this.turn === failedTurn) this.turn++;
  }

  private withFailover<Result>(
    signal: AbortSignal,
    { patient, novelty }: CallTerms,
    call: (client: ScanServiceClient, vet: Vet) => Promise<Result>,
  ): Promise<Result> {
    const rounds = { refused: 0, silent: 0 };
    const tryEach = async (): Promise<Result> => {
      const silenceMs = silenceAfter(rounds.silent);
      const startedAt = performance.now();
      let bestReason: TrawlError | undefined;
      for (const _ of this.addresses) {
        const { address, turn } = this;
        let refusal: TrawlError | undefined;
        const vet: Vet = (started) =>
          started.on("metadata", (headers: Metadata) => {
            if (novelty === undefined || headers.get(VERSION_HEADER).length > 0) return;
            refusal = tooOld(address, novelty);
            started.cancel();
          });
        try {
          const result = await call(this.client(silenceMs), vet);
          if (refusal !== undefined) throw refusal;
          this.hasAnswered = true;
          return result;
        } catch (thrown) {
          signal.throwIfAborted();
          refusal ??= isUnknownCall(thrown) ? unknownCall(address) : undefined;
          // In the middle of an upgrade, the next coordinator may be newer.
          if (refusal !== undefined) {
            bestReason ??= refusal;
            this.moveOn(turn);
            continue;
          }
          const error = failureOf(thrown, address);
          if (error.code !== "CLUSTER_UNAVAILABLE") throw error;
          // A coordinator's own word, such as that NATS is down, says more than another's silence.
          const isOwnWord = !error.message.startsWith("Cannot reach");
          this.hasAnswered ||= isOwnWord;
          if (bestReason === undefined || isOwnWord) bestReason = error;
          this.moveOn(turn);
        }
      }
      rounds[performance.now() - startedAt > silenceMs / 2 ? "silent" : "refused"]++;
      throw bestReason;
    };
    const isOutage = ({ code }: TrawlError): boolean => {
      const hasRoundsLeft = rounds.refused < QUICK_ROUNDS.refused && rounds.silent < QUICK_ROUNDS.silent;
      return code === "CLUSTER_UNAVAILABLE" && (hasRoundsLeft || (patient !== undefined && this.hasAnswered));
    };
    const onWait: Waiting["onWait"] = (wait) => this.hasAnswered && patient?.onWait?.(wait);
    return patiently(tryEach, { ...patient, signal, isOutage, onWait }).catch((error) =>
      Promise.reject(TrawlError.from(error)),
    );
  }
}

function silenceAfter(failures: number): number {
  return backOff(failures + 1, SILENCE_MS.first, SILENCE_MS.longest);
}

function tooOld(address: string, novelty: string): TrawlError {
  const versions = `The coordinator at ${address} runs trawl ${FIRST_RELEASE.version}, which does not know ${novelty}`;
  return new TrawlError("UNSUPPORTED", `${versions}. Upgrade it to ${VERSION}.`);
}

/** A server of ours gives every error of its own a code of ours. */
function isUnknownCall(thrown: unknown): boolean {
  const isOurs = failureOf(thrown, "").code !== "CLUSTER_UNAVAILABLE";
  return (thrown as { code?: unknown }).code === status.UNIMPLEMENTED && !isOurs;
}

function unknownCall(address: string): TrawlError {
  const causes = `It is a coordinator older than this trawl ${VERSION}, such as ${FIRST_RELEASE.version}, or no coordinator`;
  return new TrawlError("UNSUPPORTED", `The server at ${address} does not know this call. ${causes}.`);
}

function failureOf(thrown: unknown, address: string): TrawlError {
  return fromStatus(thrown, `the coordinator at ${address}`, "CLUSTER_UNAVAILABLE");
}
