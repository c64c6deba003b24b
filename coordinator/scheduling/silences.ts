import type { JobRecord } from "../../shared/jobs/job-record.ts";

/** Records are read at every sweep. A longer gap means that this process or NATS stood still, and is not the owner's. */
const MAX_GAP_MS = 3_000;

interface Watch {
  readonly mark: string;
  readonly seenAt: number;
  readonly silentMs: number;
}

/** How long the coordinator that runs a job has not written its record. It is timed here, so clocks need not agree. */
export class Silences {
  private readonly watched = new Map<string, Watch>();

  measure(job: JobRecord, now: number): number {
    const { epoch, seenAt } = job.streams[0];
    const mark = `${job.plan.name} ${epoch} ${seenAt}`;
    const watch = this.watched.get(job.id);
    const gapMs = now - (watch?.seenAt ?? now);
    const silentMs = watch?.mark === mark ? watch.silentMs + Math.min(gapMs, MAX_GAP_MS) : 0;
    this.watched.set(job.id, { mark, seenAt: now, silentMs });
    return silentMs;
  }

  forget({ id }: JobRecord): void {
    this.watched.delete(id);
  }
}
