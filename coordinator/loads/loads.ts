import type { JobRecord } from "../../shared/jobs/job-record.ts";
import { messageOf } from "../../shared/runtime/errors.ts";
import { backOff } from "../../shared/runtime/retry.ts";
import { Silences } from "../scheduling/silences.ts";
import { adopted, isKeptTooLong, needsRunner } from "./load-record.ts";
import { type LoadContext, LoadRunner } from "./load-runner.ts";

/**
 * A runner saves every second. A takeover throws away the units under way, and the owner may only be slow: so each owner
 * gets longer, until a unit is finished.
 */
const SILENCE_MS = { first: 4_000, longest: 32_000 };

/** The loads that this coordinator runs. It adopts any whose record has stopped changing. */
export class Loads<Ticket> {
  private readonly runners = new Map<string, { runner?: LoadRunner<Ticket> }>();
  private readonly silences = new Silences();
  private closed = false;

  constructor(
    private readonly context: LoadContext<Ticket>,
    private readonly uniqueId: () => string,
  ) {}

  /** Told of every record that the coordinator reads or writes. */
  observe(job: JobRecord): void {
    if (isKeptTooLong(job, this.context.clock.now())) this.adopt(job);
    if (!needsRunner(job) || this.runners.has(job.id)) {
      this.silences.forget(job);
      return;
    }
    const silentMs = this.silences.measure(job, this.context.clock.now());
    if (silentMs >= backOff(job.load?.idleOwners || 1, SILENCE_MS.first, SILENCE_MS.longest)) this.adopt(job);
  }

  adopt(job: JobRecord): void {
    if (this.closed || this.runners.has(job.id)) return;
    const entry = {};
    this.runners.set(job.id, entry);
    void this.run(job, entry)
      .catch((error) => this.context.log.warn({ job: job.id, error: messageOf(error) }, "could not adopt a load"))
      .finally(() => this.runners.delete(job.id));
  }

  close(): void {
    this.closed = true;
    for (const { runner } of this.runners.values()) runner?.stop();
  }

  private async run(seen: JobRecord, entry: { runner?: LoadRunner<Ticket> }): Promise<void> {
    const { jobs, clock, log } = this.context;
    const owner = this.uniqueId();
    const job = await jobs.update(seen.id, (latest) => adopted(latest, seen.streams[0].epoch, owner, clock.now()));
    if (job.load?.owner !== owner || this.closed) return;
    log.info({ job: job.id, epoch: job.streams[0].epoch, phase: job.load.phase }, "load adopted");
    entry.runner = new LoadRunner(this.context, job);
    await entry.runner.run();
  }
}
