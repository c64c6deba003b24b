import type { LoadOrder } from "../../connectors/loading.ts";
import type { SchemaWithFacts } from "../../connectors/planning.ts";
import type { Entry } from "../../connectors/source.ts";
import type { FollowedTable } from "../../query/job/open-query.ts";
import type { QueryDescription } from "../../query/job/plan-query.ts";
import type { IpcMessage } from "../../shared/columns/ipc/messages.ts";
import type { Field } from "../../shared/columns/types.ts";
import type { PlanRest } from "../../shared/jobs/pages.ts";
import type { Facts, LoadPlan, PlanPage, ScanPlan } from "../../shared/jobs/plan.ts";
import type { LoadRequest, ScanRequest } from "../../shared/jobs/request.ts";
import type { JobSpec, LoadSpec } from "../../shared/jobs/spec.ts";
import { collect } from "../../shared/runtime/concurrency.ts";
import { packageFile } from "../../shared/runtime/package-file.ts";
import { SharedThreads } from "../../shared/runtime/shared-threads.ts";
import { COLLECT_LESS, COLLECT_MORE, setV8Flags } from "../../shared/runtime/v8-flags.ts";
import type { Connectors } from "../coordinator.ts";
import type { BrowsedSchema, BrowseQuery } from "./catalog-browsing.ts";
import { asksForCatalogs, bindNames, type Catalogs, listCatalogs, type Reach } from "./catalogs.ts";
import type { ConstantQuery } from "./constant-query.ts";
import { bindRequest } from "./query-access.ts";

/** So many plans can compute at once, on threads of about 40 MB each. Any number can wait for their sources. */
const THREADS = 3;
/** With no page planned for this long, the process collects garbage as suits a relay again. */
const CALM_AFTER_MS = 5_000;

/** Only a query has `reach`, with which its tables are bound on the thread that parses it. */
type Bound<Request> = { readonly request: Request; readonly allow?: readonly string[]; readonly reach?: Reach };

export type PlannerTask =
  | ({ readonly kind: "plan"; readonly parallelism: number; readonly streams: number } & Bound<ScanRequest>)
  | { readonly kind: "planRest"; readonly spec: JobSpec; readonly rest: unknown }
  | ({ readonly kind: "schema" | "describe" | "list" | "followedTable" } & Bound<ScanRequest>)
  | { readonly kind: "constant"; readonly query: ConstantQuery }
  | { readonly kind: "browse"; readonly query: BrowseQuery; readonly catalogs: Catalogs }
  | ({ readonly kind: "planLoad"; readonly order: LoadOrder } & Bound<LoadRequest>)
  | { readonly kind: "commit" | "abort"; readonly load: LoadSpec; readonly receipts: readonly unknown[] };

/** Runs connectors on threads: a big plan takes seconds of CPU, in which the coordinator must go on answering. */
export class Planner implements Connectors {
  private readonly threads = new SharedThreads<PlannerTask, unknown>(
    packageFile("dist/planner.cjs"),
    THREADS,
    COLLECT_LESS,
  );
  private calm?: NodeJS.Timeout;

  /** `reachOf` is asked anew for each request, so a change of a user's rights holds from the next one. */
  constructor(readonly reachOf: (user: string | undefined) => Reach) {}

  catalogsOf(user: string | undefined): Catalogs {
    return this.reachOf(user).catalogs ?? {};
  }

  async planScan(request: ScanRequest, parallelism: number, streams: number, signal: AbortSignal): Promise<ScanPlan> {
    return this.ask({ kind: "plan", parallelism, streams, ...this.bind(request) }, signal);
  }

  readonly planRest: PlanRest = (spec, rest, signal) => this.pages({ kind: "planRest", spec, rest }, signal);

  async schema(request: ScanRequest, signal: AbortSignal): Promise<Field[]> {
    return (await this.schemaWithFacts(request, signal)).fields;
  }

  async schemaWithFacts(request: ScanRequest, signal: AbortSignal): Promise<SchemaWithFacts> {
    return this.ask({ kind: "schema", ...this.bind(request) }, signal);
  }

  /** A query's columns and the types of its parameters, whose values it does not need. It starts no job. */
  async describe(request: ScanRequest, signal: AbortSignal): Promise<QueryDescription> {
    return this.ask({ kind: "describe", ...this.bind(request) }, signal);
  }

  async list(request: ScanRequest, signal: AbortSignal): Promise<Entry[]> {
    if (!asksForCatalogs(request.sources)) return this.ask({ kind: "list", ...this.bind(request) }, signal);
    return listCatalogs(this.catalogsOf(request.user), request.options);
  }

  async followedTable(request: ScanRequest, signal: AbortSignal): Promise<FollowedTable> {
    return this.ask({ kind: "followedTable", ...this.bind(request) }, signal);
  }

  /** The result of a query that reads no table. Undefined if it must be a job all the same. */
  constant(query: ConstantQuery, signal: AbortSignal): Promise<IpcMessage[] | undefined> {
    return this.ask({ kind: "constant", query }, signal);
  }

  browse(query: BrowseQuery, catalogs: Catalogs, signal: AbortSignal): Promise<BrowsedSchema[]> {
    return this.ask({ kind: "browse", query, catalogs }, signal);
  }

  async planLoad(
    { scan, target, targetOptions }: LoadRequest,
    order: LoadOrder,
    signal: AbortSignal,
  ): Promise<LoadPlan> {
    const from = this.bind(scan);
    const into = bindNames({ names: [target], options: targetOptions }, this.reachOf(scan.user), "write");
    const request = { scan: from.request, target: into.names[0], targetOptions: into.options };
    return this.ask({ kind: "planLoad", ...from, request, order: { ...order, targetAllow: into.allow } }, signal);
  }

  commit(load: LoadSpec, receipts: readonly unknown[], signal: AbortSignal): Promise<Facts> {
    return this.ask({ kind: "commit", load, receipts }, signal);
  }

  abort(load: LoadSpec, receipts: readonly unknown[], signal: AbortSignal): Promise<void> {
    return this.ask({ kind: "abort", load, receipts }, signal);
  }

  close(): Promise<void> {
    return this.threads.close();
  }

  private bind(request: ScanRequest): Bound<ScanRequest> {
    const reach = this.reachOf(request.user);
    return { ...bindRequest(request, reach), reach: request.sql && reach };
  }

  private async *pages(task: PlannerTask, signal: AbortSignal): AsyncGenerator<PlanPage> {
    for await (const page of this.threads.run(task, signal)) {
      setV8Flags(COLLECT_MORE);
      clearTimeout(this.calm);
      this.calm = setTimeout(setV8Flags, CALM_AFTER_MS, COLLECT_LESS).unref();
      yield page as PlanPage;
    }
  }

  private async ask<Answer>(task: PlannerTask, signal: AbortSignal): Promise<Answer> {
    const [answer] = await collect(this.threads.run(task, signal));
    return answer as Answer;
  }
}
