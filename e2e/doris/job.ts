// Drives the Doris target in this process, a step at a time, as a job would.
import { randomBytes } from "node:crypto";
import { afterEach, beforeEach, expect } from "vitest";
import { dorisTarget } from "../../connectors/doris/index.ts";
import type { DorisReceipt, DorisSpec } from "../../connectors/doris/spec.ts";
import type { Batch } from "../../shared/columns/column.ts";
import { parseFields } from "../../shared/columns/schema/type-syntax.ts";
import { childFields, type DataType } from "../../shared/columns/types.ts";
import { columnOf, type Scalar } from "../../shared/columns/values/scalar.ts";
import { scalarFromText } from "../../shared/columns/values/text.ts";
import type { Options } from "../../shared/runtime/options.ts";
import { type Doris, startDoris } from "../support/doris.ts";

/** A value as text, or the parts of a nested one. */
type DorisValue = string | number | null | DorisValue[];
export type DorisRows = DorisValue[][];

export interface JobShape {
  readonly rowsMayDiffer?: boolean;
  readonly options?: Options;
  readonly allow?: string[];
  readonly id?: string;
  readonly planHash?: string;
  readonly requestHash?: string;
  /** Changes the spec between its planning and its use. */
  readonly stored?: (spec: DorisSpec) => DorisSpec;
}

function scalarOf(cell: DorisValue, type: DataType): Scalar {
  if (cell === null) return null;
  const parts = childFields(type);
  if (Array.isArray(cell)) return cell.map((part, i) => scalarOf(part, parts[type.kind === "struct" ? i : 0].type));
  const scalar = scalarFromText(`${cell}`, type);
  if (scalar === undefined) throw new Error(`${cell} is no ${type.kind}`);
  return scalar;
}

export async function prepareJob(target: string, schema: string, shape: JobShape = {}) {
  const { options = {}, allow, id = randomBytes(10).toString("hex"), planHash = "00", requestHash = "00" } = shape;
  const fields = parseFields(schema);
  const access = { options, allow, signal: new AbortController().signal };
  const prepared = await dorisTarget.prepare(
    { target, job: id, requestHash, run: randomBytes(4).toString("hex"), planHash, fields, unitCount: 3 },
    access,
  );
  const planned = JSON.parse(JSON.stringify(prepared)).spec as DorisSpec;
  const spec = shape.stored?.(planned) ?? planned;

  async function* batchesOf(parts: Iterable<DorisRows> | AsyncIterable<DorisRows>): AsyncGenerator<Batch> {
    for await (const rows of parts) {
      const columns = fields.map(({ type }, i) =>
        columnOf(
          type,
          rows.map((row) => scalarOf(row[i], type)),
        ),
      );
      yield { rowCount: rows.length, columns };
    }
  }
  const stream = (unit: number, parts: Iterable<DorisRows> | AsyncIterable<DorisRows>) => {
    const task = {
      spec,
      fields,
      unit,
      rowsMayDiffer: shape.rowsMayDiffer,
      attempt: "00",
      sourceAccess: access,
      pulse: async () => {},
    };
    return dorisTarget.write(task, batchesOf(parts), access);
  };
  const write = (unit: number, rows: DorisRows) => stream(unit, [rows]);
  const commit = (...receipts: DorisReceipt[]) => dorisTarget.commit(spec, receipts, access);
  const abort = (...receipts: DorisReceipt[]) => dorisTarget.abort(spec, receipts, access);
  return { prepared, stream, write, commit, abort };
}

/** A whole job of one unit. */
export async function loadRows(target: string, schema: string, rows: DorisRows, shape?: JobShape) {
  const job = await prepareJob(target, schema, shape);
  return job.commit(await job.write(0, rows));
}

/** For `rejects.toMatchObject`. */
export const failure = (code: string, message: RegExp) => ({ code, message: expect.stringMatching(message) });

export const PAIRS = "k INT, v BIGINT";

/** A new stand-in for each test, with tables `shop.unique`, `shop.duplicate`, `shop.sums` and `shop.ordered` of PAIRS. */
export function eachWithDoris(use: (doris: Doris) => void): void {
  let doris: Doris;
  beforeEach(async () => {
    doris = await startDoris();
    const sequence = 'PROPERTIES ("function_column.sequence_type" = "BIGINT")';
    doris.createTable("CREATE TABLE shop.unique (k INT NOT NULL, v BIGINT) UNIQUE KEY(k)");
    doris.createTable(`CREATE TABLE shop.ordered (k INT NOT NULL, v BIGINT) UNIQUE KEY(k) ${sequence}`);
    doris.createTable("CREATE TABLE shop.duplicate (k INT NOT NULL, v BIGINT) DUPLICATE KEY(k)");
    doris.createTable("CREATE TABLE shop.sums (k INT NOT NULL, v BIGINT SUM) AGGREGATE KEY(k)");
    use(doris);
  });
  afterEach(() => doris.stop());
}

/** As `k=v` with spaces between. */
export const pairsIn = (doris: Doris, table: string) =>
  doris
    .rows(table)
    .map(({ k, v }) => `${k}=${v}`)
    .join(" ");
