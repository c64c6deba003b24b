import { Daemon } from "../../testing/processes.ts";
import { TRAWL } from "../support/trawl.ts";

/** `trawl load --follow`, as a process. */
export class Follower extends Daemon {
  constructor(args: readonly string[], poll = "100ms", env = {}) {
    super(process.execPath, [TRAWL, "load", ...args, "--follow", "--poll", poll], env);
  }

  get reports(): { position: string; rows?: number; lagSeconds?: number }[] {
    const lines = this.output.split("\n").slice(0, -1);
    return lines.filter((line) => line.startsWith("{")).map((line) => JSON.parse(line));
  }

  /** On a cluster. */
  get job(): string | undefined {
    return /Following as job (\w+)/.exec(this.output)?.[1];
  }

  hasReached(position: bigint): boolean {
    return this.reports.some((report) => BigInt(report.position) >= position);
  }

  /** Only an interval with rows is sure to be reported at once. */
  reaches(position: bigint): Promise<void> {
    return this.until(`it reports ${position}`, () => this.hasReached(position));
  }
}
