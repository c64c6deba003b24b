// Drives the connector through the real planner, and then as a worker does, in this thread.

import { formatFields } from "../../../shared/columns/schema/format-type.ts";
import type { ScanPlan } from "../../../shared/jobs/plan.ts";
import type { ScanRequest } from "../../../shared/jobs/request.ts";
import { outputFields } from "../../../shared/jobs/spec.ts";
import { RowFilter } from "../../../shared/predicate/filter.ts";
import type { Options } from "../../../shared/runtime/options.ts";
import { type Row, rowsOfBatch } from "../../../testing/rows.ts";
import { listSource, openTable, type PlanningAccess, planScan, planTable, selectionOf } from "../../planning.ts";
import { mongodb } from "../index.ts";
import type { MongoSpec, MongoUnit } from "../spec.ts";

export interface MongoScanOptions {
  /** Without their prefix `mongodb.`. */
  readonly options?: Options;
  readonly columns?: readonly string[];
  readonly where?: string;
  readonly limit?: number;
  readonly streams?: number;
  readonly allow?: readonly string[];
  readonly signal?: AbortSignal;
}

function requestOf(source: string, { options = {}, columns = [], where, limit }: MongoScanOptions): ScanRequest {
  const prefixed = Object.fromEntries(Object.entries(options).map(([name, value]) => [`mongodb.${name}`, value]));
  return { sources: [source], options: prefixed, columns, where, limit, auditLog: false, splits: [] };
}

export function list(source: string, how: MongoScanOptions = {}) {
  return listSource(requestOf(source, how), { allow: how.allow, signal: new AbortController().signal });
}

export function plan(source: string, how: MongoScanOptions = {}) {
  return planRequest(requestOf(source, how), how);
}

export async function planRequest(request: ScanRequest, how: MongoScanOptions = {}) {
  const access = { allow: how.allow, signal: how.signal ?? new AbortController().signal };
  return driven(await planScan(request, access, 2, how.streams), access);
}

/** Plans many filters on one connection, since connecting costs more than a small scan. */
export async function openForFilters(source: string, how: MongoScanOptions) {
  const request = requestOf(source, how);
  const access = { signal: new AbortController().signal };
  const table = await openTable(request, access);
  const output = table.fields.filter(({ name }) => how.columns?.includes(name) ?? true);
  return {
    plan: async (where: string) =>
      driven(await planTable({ table, request: { ...request, where } }, output, { parallelism: 2 }), access),
    close: () => table.close?.(),
  };
}

function driven(planned: ScanPlan, { allow, signal }: PlanningAccess) {
  const job: typeof planned.spec = JSON.parse(JSON.stringify(planned.spec));
  const units: MongoUnit[] = JSON.parse(JSON.stringify(planned.units.map(({ unit }) => unit)));
  const spec = job.connectorSpec as MongoSpec;
  const selection = selectionOf(job);
  const filter = new RowFilter(selection.predicate, selection.fields);

  const counted: Record<string, number> = {};
  const count = (name: string, amount: number) => {
    counted[name] = (counted[name] ?? 0) + amount;
  };

  /** Each batch's matching rows, how many the server sent, and the cursor after it. */
  async function* read(index: number, cursor: Uint8Array = new Uint8Array(0)) {
    const task = { spec, unit: units[index], selection, cursor, count };
    for await (const { batch, next, nulled } of mongodb.read(task, { options: job.options, allow, signal })) {
      const rows = rowsOfBatch(selection.fields, batch);
      yield { rows: Array.from(filter.select(batch), (row) => rows[row]), sent: batch.rowCount, next, nulled };
    }
  }

  async function rows(): Promise<Row[]> {
    const parts: Row[][] = [];
    for (const index of units.keys()) for await (const batch of read(index)) parts.push(batch.rows);
    return parts.flat();
  }

  /** The same, with a new attempt after every batch that has rows. */
  async function resumedRows(): Promise<{ rows: Row[]; attempts: number; nulled: Record<string, number> }> {
    const parts: Row[][] = [];
    const nulled: Record<string, number> = {};
    for (const index of units.keys()) {
      for (let cursor: Uint8Array | undefined = new Uint8Array(0); cursor !== undefined; ) {
        const from: Uint8Array = cursor;
        cursor = undefined;
        for await (const batch of read(index, from)) {
          for (const [name, count] of Object.entries(batch.nulled ?? {})) nulled[name] = (nulled[name] ?? 0) + count;
          if (batch.sent === 0) continue;
          parts.push(batch.rows);
          cursor = batch.next;
          break;
        }
      }
    }
    return { rows: parts.flat(), attempts: parts.length, nulled };
  }

  return { ...planned, spec, units, schema: formatFields(outputFields(job)), read, rows, resumedRows, counted };
}

export async function scanRows(source: string, how?: MongoScanOptions): Promise<Row[]> {
  return (await plan(source, how)).rows();
}
