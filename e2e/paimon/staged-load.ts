// A load in this process, a step at a time, so that a test can order the steps of several and put faults between them.
import { randomBytes } from "node:crypto";
import { compactionOf } from "../../connectors/compaction.ts";
import { abortLoad, commitLoad, planLoad } from "../../connectors/loading.ts";
import { planScan } from "../../connectors/planning.ts";
import type { TargetRequest } from "../../connectors/target.ts";
import type { ChangeKey, Facts, LoadPlan } from "../../shared/jobs/plan.ts";
import type { LoadSpec } from "../../shared/jobs/spec.ts";
import { START_OF_UNIT } from "../../shared/reader/frame.ts";
import { receiptOf } from "../../shared/reader/receipt.ts";
import { collect } from "../../shared/runtime/concurrency.ts";
import { loadUnit } from "../../worker/load-unit.ts";

const PARALLELISM = 2;
const { signal: NEVER } = new AbortController();

export interface Order {
  source: string;
  options?: Record<string, string>;
  where?: string;
  limit?: number;
  /** The table's path or URI. */
  table: string;
  /** The target is a folder of files, and no Paimon table. */
  isFolder?: boolean;
  targetOptions?: Record<string, string>;
  job?: string;
  /** Bounds the source and what its rows name. */
  allow?: string[];
  auditLog?: boolean;
  /** Makes it an interval of a follower. */
  follows?: ChangeKey & Pick<TargetRequest, "interval">;
}

export class StagedLoad {
  private receipts: unknown[] = [];

  private constructor(readonly plan: LoadPlan) {}

  static async plan(order: Order): Promise<StagedLoad> {
    const [run, anyJob] = [0, 1].map(() => randomBytes(10).toString("hex"));
    const {
      source,
      options = {},
      where,
      limit,
      table,
      targetOptions = {},
      job = anyJob,
      allow,
      auditLog = false,
      follows,
    } = order;
    const scan = { sources: [source], options, where, limit, columns: [], auditLog, splits: [] };
    const request = { scan, target: order.isFolder ? table : `paimon:${table}`, targetOptions };
    const planRows: typeof planScan = async (_, ...rest) => ({ ...(await planScan(scan, ...rest)), key: follows });
    const asked = follows
      ? { ...request, scan: { ...scan, changes: { isLog: false, interval: follows.interval } } }
      : request;
    const plan = await planLoad(asked, { allow, signal: NEVER }, { job, run, parallelism: PARALLELISM }, planRows);
    return new StagedLoad(JSON.parse(JSON.stringify(plan)));
  }

  static async written(order: Order): Promise<StagedLoad> {
    const staged = await StagedLoad.plan(order);
    await staged.write();
    return staged;
  }

  /** One more attempt at every unit, whose receipts replace any earlier ones. */
  async write(signal = NEVER): Promise<void> {
    const { spec, units } = this.plan;
    const receipts = [];
    for (const { unit } of units) {
      const frames = await collect(loadUnit({ spec, unit, cursor: START_OF_UNIT }, this.target, signal));
      receipts.push(receiptOf(frames[frames.length - 1]).receipt);
    }
    this.receipts = receipts;
  }

  commit(): Promise<Facts> {
    return commitLoad(this.target, this.receipts, NEVER);
  }

  abort(): Promise<void> {
    return abortLoad(this.target, this.receipts, NEVER);
  }

  private get target(): LoadSpec {
    return this.plan.spec.load as LoadSpec;
  }
}

export function compaction(table: string, strategy: "full" | "minor" = "full", options = {}): Order {
  const { target, targetOptions } = compactionOf(`paimon:${table}`, options, strategy);
  return { source: target, table, targetOptions };
}

/** All the steps, as a coordinator takes them. */
export async function loadInProcess(order: Order): Promise<Facts> {
  const staged = await StagedLoad.plan(order);
  if (staged.plan.committed !== undefined) return staged.plan.committed;
  try {
    await staged.write();
    return await staged.commit();
  } finally {
    await staged.abort();
  }
}
