import type { OutputFile } from "../../../shared/storage/writable.ts";
import type { WriteTask } from "../../target.ts";
import type { Locations } from "../metadata/locations.ts";
import type { BucketId } from "../metadata/manifests.ts";
import {
  dataFolder,
  type FileGroup,
  type FileStats,
  locationsOf,
  namePrefix,
  type WritableHome,
  type WriteSpec,
} from "./spec.ts";

/** The most JSON that a receipt's statistics may take. They may not compress at all, and a receipt holds 1 MB. */
const MAX_STATS_BYTES = 600_000;
const SMALL_FILE_BYTES = 1024 * 1024;
const FINISHING_AT_ONCE = 8;

/** The files of one attempt. They lie where the table keeps its data, unseen until a manifest names them. */
export class AttemptFiles {
  readonly spec: WriteSpec;
  readonly pulse: () => Promise<void>;
  /** Those that are finished, or will be after `settle`. */
  readonly groups: FileGroup[] = [];
  private readonly attempt: string;
  private readonly locations: Locations;
  /** Only what removes each, so that the buffers of a finished file can go. */
  private readonly removals: (() => Promise<void>)[] = [];
  /** Each gives its failure, if it has one. */
  private readonly finishing: Promise<{ error: unknown } | undefined>[] = [];
  private statsBytes = 0;

  constructor(
    { spec, attempt, pulse }: Pick<WriteTask<WriteSpec>, "spec" | "attempt" | "pulse">,
    private readonly home: WritableHome,
  ) {
    this.spec = spec;
    this.attempt = attempt;
    this.pulse = pulse;
    this.locations = locationsOf(spec);
  }

  async create(place: BucketId, extension: string): Promise<OutputFile> {
    const name = `${namePrefix("data", this.spec)}${this.attempt}-${this.removals.length}.${extension}`;
    const output = await this.home.storage.create(`${dataFolder(this.locations, place)}/${name}`);
    this.removals.push(() => output.discard());
    return output;
  }

  /** A small file finishes beside the next ones, since on S3 a table's buckets would each wait for a round trip. */
  async finishSoon(output: OutputFile): Promise<void> {
    this.finishing.push(
      output.finish().then(
        () => undefined,
        (error) => ({ error }),
      ),
    );
    await this.settle(output.size <= SMALL_FILE_BYTES ? FINISHING_AT_ONCE : 0);
  }

  /** Until no more than so many files of `finishSoon` are left. */
  async settle(left = 0): Promise<void> {
    while (this.finishing.length > left) {
      const failure = await this.finishing.shift();
      if (failure !== undefined) throw failure.error;
    }
  }

  async discard(): Promise<void> {
    await Promise.all(this.finishing);
    await Promise.allSettled(this.removals.map((remove) => remove()));
  }

  ifRoom(stats: FileStats): FileStats | undefined {
    const bytes = JSON.stringify(stats).length;
    if (this.statsBytes + bytes > MAX_STATS_BYTES) return undefined;
    this.statsBytes += bytes;
    return stats;
  }
}
