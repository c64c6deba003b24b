import type { SchemaWithFacts } from "../connectors/planning.ts";
import type { Entry } from "../connectors/source.ts";
import type { Receipt } from "../coordinator/loads/load-status.ts";
import type { Field } from "../shared/columns/types.ts";
import type { ListedPage } from "../shared/jobs/pages.ts";
import type { PlanOutline } from "../shared/jobs/plan.ts";
import type { LoadRequest, ScanRequest } from "../shared/jobs/request.ts";
import type { OutputEncoding } from "../shared/jobs/spec.ts";
import type { Progress } from "../shared/reader/link.ts";
import type { RowsMessage } from "../shared/reader/reader.ts";

export type { Receipt };

export interface RunControl {
  readonly signal: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
  /** Told first of the plan's first page, and again whenever the plan has grown. */
  readonly onPlanned?: (outline: JobOutline) => void;
  readonly onWarning?: (warning: string) => void;
}

export interface LoadControl extends RunControl {
  readonly requestId?: string;
}

export interface JobOutline extends PlanOutline {
  /** On a cluster. */
  readonly job?: string;
}

export interface OpenedScan extends JobOutline {
  readonly fields: readonly Field[];
  /** Read once. Each item is valid until the next pull; leaving the loop stops the job. */
  readonly frames: AsyncIterable<RowsMessage>;
  /** Called before the frames are read. Some of them may then be in this format; see formats/encoded.ts. */
  prefer?(encoding: OutputEncoding): void;
  /** Called last. It ends a job or threads that would wait for a loop over the frames to begin. Never rejects. */
  cancelIfUnread?(): Promise<void>;
}

/** Runs requests, in this process or on a cluster. Once an engine's calls have ended it keeps no process alive. */
export interface Engine {
  scan(request: ScanRequest, control: RunControl): Promise<OpenedScan>;
  load(request: LoadRequest, control: LoadControl): Promise<Receipt>;
  plan(request: ScanRequest, signal: AbortSignal): AsyncIterable<ListedPage>;
  schema(request: ScanRequest, signal: AbortSignal): Promise<SchemaWithFacts>;
  list(request: ScanRequest, signal: AbortSignal): Promise<Entry[]>;
}
