const WINDOW_MS = 5_000;
/** A running job saves its progress every second, and other coordinators read that every few seconds. */
export const SILENT_JOB_MS = 15_000;

/** Each second. */
export interface Rate {
  readonly rows: number;
  readonly bytes: number;
}

interface Sample {
  readonly id: string;
  readonly seenAt: number;
  readonly rows: number;
  readonly bytes: number;
}

/** The speeds of running jobs over the last few seconds. */
export class Rates {
  private samples = new Map<string, Sample[]>();

  /** Forgets the jobs that are not among these. */
  update(running: readonly Sample[], now: number): void {
    const recent = (latest: Sample): Sample[] => {
      const earlier = (this.samples.get(latest.id) ?? []).filter(
        ({ seenAt, rows }) => seenAt < latest.seenAt && rows <= latest.rows,
      );
      const tooOld = earlier.findLastIndex(({ seenAt }) => latest.seenAt - seenAt >= WINDOW_MS);
      return [...earlier.slice(Math.max(tooOld, 0)), latest];
    };
    const alive = running.filter(({ seenAt }) => now - seenAt < SILENT_JOB_MS);
    this.samples = new Map(alive.map((latest) => [latest.id, recent(latest)]));
  }

  /** Undefined unless the job is running, and two of its saves have been seen. */
  of(id: string): Rate | undefined {
    const samples = this.samples.get(id) ?? [];
    if (samples.length < 2) return undefined;
    const [first, last] = [samples[0], samples[samples.length - 1]];
    const seconds = (last.seenAt - first.seenAt) / 1000;
    return { rows: (last.rows - first.rows) / seconds, bytes: Math.max(0, last.bytes - first.bytes) / seconds };
  }
}
