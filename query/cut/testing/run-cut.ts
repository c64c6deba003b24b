// Runs a query over rows in memory, as it was written and as a job would: filter, windows, final step.
import { columnOf } from "../../../shared/columns/values/scalar.ts";
import { bindWhere } from "../../../shared/predicate/bind.ts";
import { RowFilter } from "../../../shared/predicate/filter.ts";
import { cellsOf, query, tableOf } from "../../engine/testing/run.ts";
import { admitQuery } from "../admit.ts";
import { WINDOW_INPUT } from "../contract.ts";
import { cutQuery } from "../cut-query.ts";

const NOW_MS = Date.UTC(2024, 1, 29, 13, 30, 0, 250);

const rowsOf = (cells) => (cells[0] ?? []).map((_, row) => cells.map((column) => column[row]));
const inputOf = (name, fields, rows) =>
  tableOf(
    name,
    fields,
    fields.map((_, index) => rows.map((row) => row[index])),
  );

/** `tables` has the `fields` and `rows` of each table, by its name or source. */
export async function plan(engine, sql, tables, parameters = [], changes = undefined) {
  const admitted = await admitQuery(sql, engine);
  const found = admitted.tables.map(({ parts }) => tables[parts.join(".")] ?? tables[parts.join(".").toLowerCase()]);
  const cut = await cutQuery(
    admitted,
    { tables: found.map(({ fields }) => fields), parameters, nowMs: NOW_MS, changes },
    engine,
  );
  // A cut is stored as JSON.
  return { admitted, found, cut: JSON.parse(JSON.stringify(cut)) };
}

export async function runUncut(engine, sql, tables, rest = {}) {
  const inputs = Object.entries(tables).map(([name, { fields, rows }]) => inputOf(name, fields, rows));
  const { fields, cells } = await query(engine, sql, inputs, rest);
  return { fields, rows: rowsOf(cells) };
}

/** `windowRows` gives the size of each next window. */
export async function runCut(engine, sql, tables, { parameters = [], windowRows = () => 3, changes } = {}) {
  const { found, cut } = await plan(engine, sql, tables, parameters, changes);
  const outputs = [];
  for (const scan of cut.scans) outputs.push(await runScan(engine, cut, scan, found[scan.table], windowRows));
  if (!cut.finalSql) return { cut, fields: cut.fields, rows: outputs[0] };
  const inputs = cut.scans.map((scan, index) => inputOf(scan.input, scan.fields, outputs[index]));
  const { fields, cells } = await query(engine, cut.finalSql, inputs);
  return { cut, fields, rows: rowsOf(cells) };
}

export function filtered({ fields, rows }, where) {
  if (where === undefined) return rows;
  const columns = fields.map(({ type }, index) =>
    columnOf(
      type,
      rows.map((row) => row[index]),
    ),
  );
  const kept = new RowFilter(bindWhere(where, fields), fields).select({ rowCount: rows.length, columns });
  return Array.from(kept, (row) => rows[row]);
}

async function runScan(engine, cut, scan, table, windowRows) {
  const positions = scan.columns.map((name) => table.fields.findIndex((field) => field.name === name));
  const rows = filtered(table, scan.where)
    .slice(0, scan.limit)
    .map((row) => positions.map((position) => row[position]));
  const windows = [];
  for (let start = 0; start < rows.length; start += windows.at(-1).length) {
    windows.push(rows.slice(start, start + windowRows()));
  }
  if (positions.length === 0) return windows.map((window) => [BigInt(window.length)]);
  if (!scan.unitSql) return rows;

  const fields = positions.map((position) => table.fields[position]);
  const statement = {
    sql: scan.unitSql,
    tables: [{ name: WINDOW_INPUT, fields }],
    isPartial: cut.finalSql !== undefined,
  };
  const prepared = await engine.prepare(statement);
  try {
    const output = [];
    for (const window of windows) {
      const batches = prepared.run([inputOf(WINDOW_INPUT, fields, window).input]);
      output.push(...rowsOf(await cellsOf(batches, scan.fields.length)));
    }
    return output;
  } finally {
    prepared.close();
  }
}

/** Rows as texts to compare. Sums of floats in another order differ in their last digits, and -0 groups with 0. */
export function comparable(rows) {
  // The factor moves short binary fractions away from the points where rounding ties.
  const plain = (cell) => {
    if (typeof cell === "number") return String(Math.abs(cell) < 1e-7 ? 0 : Number((cell * Math.PI).toPrecision(8)));
    if (cell instanceof Uint8Array) return JSON.stringify(Buffer.from(cell).toString("latin1"));
    return Array.isArray(cell) ? `[${cell.map(plain)}]` : String(cell);
  };
  return rows.map(plain);
}
