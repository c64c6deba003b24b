import type { Field } from "../columns/types.ts";
import type { PlanOutline } from "../jobs/plan.ts";
import { outputFields } from "../jobs/spec.ts";
import type { Plans, StreamPlan } from "../jobs/stream-plan.ts";
import type { JobLink, JobMessage, ReaderMessage } from "../reader/link.ts";
import { type ReaderSetup, type RowsMessage, readStream } from "../reader/reader.ts";
import { TrawlError } from "../runtime/errors.ts";
import type { Bus, Reading } from "./bus.ts";
import { type AttemptOrder, type Backlog, JobActor } from "./job-actor.ts";
import type { ClusterView } from "./job-decisions.ts";
import { canRun } from "./old-workers.ts";
import { type LedgerListener, ReadingLedger } from "./reading-ledger.ts";
import { Shares } from "./shares.ts";
import { type ReadingContext, readableJob, StoredReading, type StreamRef } from "./stored-reading.ts";
import { type UserLimits, UserShares } from "./user-shares.ts";

/** A reader may speak before its actor has started, but cannot have more to say than this. */
const MAX_EARLY_MESSAGES = 100_000;

export interface DispatchContext extends ReadingContext {
  readonly bus: Bus;
  readonly plans: Plans;
  readonly users?: UserLimits;
  workers(): ClusterView["workers"];
}

export interface OpenedStream {
  readonly fields: readonly Field[];
  readonly outline: PlanOutline;
  readonly frames: AsyncGenerator<RowsMessage>;
}

type Tell<Ticket> = (message: JobMessage<Ticket>) => void;
export type OwnReader<Ticket> = Omit<ReaderSetup<Ticket>, "clock" | "attach" | "fields" | "plan" | "limit" | "ordered">;

/** Gives each reading its job actor. */
export class Dispatcher<Ticket> {
  listener?: LedgerListener;
  private readonly shares: Shares;
  private readonly userShares?: UserShares;
  /** As the job actors last published them. */
  private readonly backlogs = new Map<ReadingLedger, Backlog>();

  constructor(
    private readonly context: DispatchContext,
    private readonly issueTicket: (order: AttemptOrder) => Ticket,
    /** For a dispatcher whose own bus reaches no other server. Its owner closes it. */
    private readonly lentShares?: Pick<UserShares, "seat">,
  ) {
    const { clock, bus, users } = context;
    this.shares = new Shares(clock, bus, (user) => users?.maxSlotsOf(user));
    this.userShares = users && new UserShares(clock, bus, users);
  }

  /** Reads a stored stream with a reader in this process. */
  async read(stream: StreamRef, reader: OwnReader<Ticket>): Promise<OpenedStream> {
    const { jobs, plans, clock } = this.context;
    const { spec, outline, patienceMs } = await plans.stream(
      await readableJob(jobs, stream, clock.now()),
      stream.stream,
    );
    const { limit, ordered } = spec;
    const fields = outputFields(spec);
    const attach = (tell: Tell<Ticket>): JobLink => this.attach(stream, tell);
    const frames = readStream({ ...reader, clock, fields, plan: outline, limit, ordered, patienceMs, attach });
    return { fields, outline, frames };
  }

  /** Starts a new reading of a stored stream. A reader that does not `followsPlan` knows only the count of its submit. */
  attach(stream: StreamRef, tell: Tell<Ticket>, followsPlan = true): JobLink {
    let actor: JobLink | undefined;
    let left = false;
    const early: ReaderMessage[] = [];
    const start = async (): Promise<void> => {
      const { jobs, plans, clock } = this.context;
      const job = await readableJob(jobs, stream, clock.now());
      if (job.plan.log?.arranged === false && !followsPlan) {
        const advice = "Upgrade the client, or set follows_plan and heed the Planned messages.";
        throw new TrawlError("INVALID_REQUEST", `The plan of job ${job.id} grows after its submit. ${advice}`);
      }
      const plan = await plans.stream(job, stream.stream);
      const stored = await StoredReading.start(this.context, stream);
      const started = this.spawn(stored.reading, plan, tell, stored);
      // The actor's first message is its capacity, which it sends in a microtask.
      await undefined;
      actor = started;
      for (const message of early.splice(0)) actor.send(message);
      if (left) actor.close();
    };
    start().catch((error) => left || tell({ type: "closed", error: TrawlError.from(error).toData() }));
    return {
      send(message) {
        if (actor !== undefined) actor.send(message);
        else if (early.push(message) > MAX_EARLY_MESSAGES) {
          throw new TrawlError("LIMIT_EXCEEDED", "Too many messages came before the first Capacity.");
        }
      },
      close() {
        left = true;
        actor?.close();
      },
    };
  }

  /** Without `stored`, the caller keeps the job's record itself. */
  spawn(reading: Reading, plan: StreamPlan, tell: Tell<Ticket>, stored?: StoredReading): JobLink {
    const { clock, bus } = this.context;
    const ledger = new ReadingLedger(this.context, reading, this.listener, stored);
    const cluster = (): ClusterView => {
      const all = this.context.workers();
      const workers = all.filter((worker) => canRun(worker, plan));
      const oldWorkers = workers.length === 0 ? all : [];
      const slots = workers.reduce((sum, worker) => sum + worker.slots, 0);
      return { connected: bus.connected, workers, oldWorkers, slots, share: this.shares.of(reading, slots) };
    };
    const publish = (backlog?: Backlog): void => {
      if (backlog === undefined) this.backlogs.delete(ledger);
      else this.backlogs.set(ledger, backlog);
    };
    // A final step holds no slot, and its scans have seats of their own.
    const seat = plan.spec.final ? undefined : (this.lentShares ?? this.userShares)?.seat(reading, plan.user);
    return new JobActor(
      { clock, bus, reading, plan, ledger, cluster, seat, publish, issueTicket: this.issueTicket },
      tell,
    );
  }

  /** Over the readings that this process runs. */
  total(count: keyof Backlog): number {
    return [...this.backlogs.values()].reduce((sum, backlog) => sum + backlog[count], 0);
  }

  close(): void {
    this.shares.close();
    this.userShares?.close();
  }
}
