// A whole stream served by one worker, for a stock Flight client that reads an endpoint's location.

import type { FlightData } from "../proto/generated/arrow/flight/protocol/FlightData.ts";
import type { Bus, Offer, Topics } from "../shared/dispatch/bus.ts";
import { type DispatchContext, Dispatcher } from "../shared/dispatch/dispatcher.ts";
import { MemoryBus } from "../shared/dispatch/memory-bus.ts";
import type { UserShares } from "../shared/dispatch/user-shares.ts";
import { resumableStream } from "../shared/grpc/resumable-stream.ts";
import type { ReadingTicket } from "../shared/grpc/tickets.ts";
import type { FrameBudget } from "../shared/reader/frame-budget.ts";
import type { Sealer } from "../shared/runtime/sealing.ts";
import { PROTOCOL, VERSION } from "../shared/runtime/version.ts";
import type { UnitHost } from "./unit-host.ts";

export interface DirectContext extends Omit<DispatchContext, "bus" | "workers" | "users"> {
  /** The cluster's. */
  readonly bus: Bus;
  /** Only for a user with a limit of slots, which holds here too. */
  readonly userShares?: UserShares;
  readonly sealer: Sealer;
  readonly host: UnitHost;
  readonly budget: FrameBudget;
  readonly worker: string;
  readonly slots: number;
}

/** A bus without a queue, on which one worker claims every offer at once. */
class SoleWorkerBus extends MemoryBus {
  constructor(
    private readonly worker: string,
    private readonly cluster: Bus,
  ) {
    super();
  }

  override publish<Topic extends keyof Topics>(topic: Topic, message: Topics[Topic]): void {
    if (topic === "give-back") this.cluster.publish(topic, message);
    else super.publish(topic, message);
  }

  override enqueue(offer: Offer): void {
    void this.claim({ offer, worker: this.worker, address: "", protocol: PROTOCOL });
  }
}

export function serveStream(
  context: DirectContext,
  ticket: ReadingTicket,
  signal: AbortSignal,
): AsyncGenerator<FlightData> {
  const { host, worker, slots } = context;
  const workers = [{ worker, slots, version: VERSION, protocol: PROTOCOL }];
  const dispatcher = new Dispatcher(
    { ...context, bus: new SoleWorkerBus(worker, context.bus), workers: () => workers },
    (task) => task,
    context.userShares,
  );
  return resumableStream(dispatcher, context.sealer, ticket, {
    signal,
    budget: context.budget,
    open: ({ ticket: order }, cursor, ended) => host.open(order, cursor, ended),
  });
}
