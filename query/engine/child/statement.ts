// One statement in a session of its own: binding it, and running it once for each window of input.
import duckdb, { type LogicalType, type PreparedStatement, type Result, type Value } from "@duckdb/node-bindings";
import { BatchBuilder } from "../../../shared/columns/builder.ts";
import { BATCH_BYTES } from "../../../shared/columns/column.ts";
import { field } from "../../../shared/columns/types.ts";
import { invalidRequest } from "../../../shared/runtime/errors.ts";
import { readVector } from "../../columns/read-vector.ts";
import { spell, storageOf } from "../../columns/sql-type.ts";
import { encodeVariants, hasVariants, withVariantsEncoded } from "../../columns/variants.ts";
import { packBatch, type Signature, type StatementPlan } from "../messages.ts";
import { admit } from "./admit.ts";
import { InputTable } from "./inputs.ts";
import { isSettled, sqlTypeOf } from "./logical-types.ts";
import { parameterValue } from "./parameters.ts";
import type { Pipes } from "./pipes.ts";
import { bindAll, type Session } from "./session.ts";
import type { TableFunctions } from "./table-functions.ts";
import { parse, print } from "./trees.ts";
import { createCopy, createView, type TableUse, tableUses } from "./views.ts";

type Columns = NonNullable<Signature["columns"]>;

export class BoundStatement {
  signature?: Signature;
  /** Whether it stays after its holder has closed it. The next unit of a job asks for the same, and binding is slow. */
  isKept = false;
  private readonly inputs: InputTable[] = [];
  private values: Value[] = [];
  private uses: TableUse[] = [];
  private prepared?: PreparedStatement;
  private resultTypes: string[] = [];
  private rows = new BatchBuilder([]);

  constructor(
    private readonly session: Session,
    private readonly functions: TableFunctions,
    private readonly pipes: Pipes,
    private readonly plan: StatementPlan,
  ) {}

  servesAgain(plan: StatementPlan): boolean {
    return this.isKept && JSON.stringify(plan) === JSON.stringify(this.plan);
  }

  async bind(willRun: boolean): Promise<void> {
    const { session, plan } = this;
    const tree = await parse(session, plan.sql);
    admit(
      JSON.parse(tree),
      plan.tables.map(({ name }) => name),
    );
    await this.createViews();
    const signature = await session.withPrepared(plan.sql, signatureOf);
    this.signature = signature;
    const [wanted, given] = [signature.parameters.length, plan.parameters.length];
    if (given !== wanted) {
      if (given === 0 && !willRun) return;
      throw invalidRequest(`The query has ${wanted} parameter${wanted === 1 ? "" : "s"}, and was given ${given}.`);
    }
    this.values = plan.parameters.map(parameterValue);
    // The user's text may end in a semicolon or a comment.
    const asSubquery = async (): Promise<string> => `(${await print(session, tree)})`;
    if (given > 0) {
      const typed = await session.withResult(`FROM ${await asSubquery()} LIMIT 0`, this.values, columnsOf);
      signature.columns = typed.map(({ name, type }, i) => ({ name: signature.columns?.[i].name ?? name, type }));
    }
    if (willRun || plan.tables.some(({ columns }) => columns.some(({ refusal }) => refusal))) {
      const explained = await session.text(`EXPLAIN (FORMAT json) ${plan.sql}`, this.values);
      this.uses = tableUses(explained, plan.tables.length);
      for (const [i, use] of this.uses.entries()) this.inputs[i].checkUse(use.columns);
    }
    if (willRun) await this.prepare(signature.columns as Columns, asSubquery);
  }

  async run(): Promise<void> {
    const { session, plan, functions } = this;
    for (const input of this.inputs) input.reset();
    try {
      for (const [i, { isReadAgain, columns }] of this.uses.entries()) {
        if (!isReadAgain) continue;
        await session.execute(`${createCopy(plan.tables[i], i, columns)}; ${createView(plan.tables[i], i, true)}`);
      }
      const result = await duckdb.execute_prepared_streaming(this.prepared as PreparedStatement);
      await this.sendRows(result).finally(() => duckdb.destroy_result_sync(result));
      // Per-unit SQL is never volatile, so its session holds no state, unless it has copied its input.
      this.isKept = plan.isPartial && plan.parameters.length === 0 && !this.uses.some((use) => use.isReadAgain);
    } catch (thrown) {
      throw functions.failure ?? thrown;
    }
  }

  close(): void {
    if (this.prepared !== undefined) duckdb.destroy_prepare_sync(this.prepared);
    this.session.close();
    this.functions.lend([]);
  }

  private async createViews(): Promise<void> {
    const { session, plan, inputs } = this;
    if (plan.tables.length === 0) return;
    // DuckDB's C API cannot build every type, but it can tell the type of a cast.
    const spelled = [...new Set(plan.tables.flatMap(({ columns }) => columns.map(({ stored }) => stored)))];
    const casts = `SELECT ${[...spelled, "BOOLEAN"].map((type) => `NULL::${type}`).join(", ")}`;
    const types = await session.withPrepared(
      casts,
      (prepared) =>
        new Map(spelled.map((text, i) => [text, duckdb.prepared_statement_column_logical_type(prepared, i)])),
    );
    for (const table of plan.tables) {
      const columnTypes = table.columns.map(({ stored }) => types.get(stored) as LogicalType);
      inputs.push(new InputTable(this.pipes, inputs, table, columnTypes));
    }
    this.functions.lend(inputs);
    await session.execute(plan.tables.map((table, i) => createView(table, i, false)).join(";"));
  }

  private async prepare(columns: Columns, asSubquery: () => Promise<string>): Promise<void> {
    let { sql } = this.plan;
    let types = columns.map(({ type }) => type);
    if (!this.plan.isPartial && types.some(hasVariants)) {
      const names = types.map((_, i) => `c${i}`);
      const items = types.map((type, i) => encodeVariants(names[i], type));
      sql = `SELECT ${items.join(", ")} FROM ${await asSubquery()} AS result(${names.join(", ")})`;
      types = types.map(withVariantsEncoded);
    }
    this.resultTypes = types.map(spell);
    this.rows = new BatchBuilder(types.map((type) => field("", storageOf(type))));
    this.prepared = await duckdb.prepare(this.session.connection, sql);
    bindAll(this.prepared, this.values);
  }

  private async sendRows(result: Result): Promise<void> {
    const { rows } = this;
    const types = columnsOf(result).map(({ type }) => spell(type));
    if (types.join() !== this.resultTypes.join())
      throw new Error(`The result has the types ${types}, not those described.`);
    const flush = (): void => {
      const { layout, buffers } = packBatch(rows.finish());
      this.pipes.send({ type: "rows", layout }, buffers);
      rows.reset();
    };
    for (;;) {
      const chunk = await duckdb.fetch_chunk(result);
      const count = chunk === null ? 0 : duckdb.data_chunk_get_size(chunk);
      if (chunk === null || count === 0) break;
      for (const [i, builder] of rows.columns.entries())
        readVector(builder, duckdb.data_chunk_get_vector(chunk, i), count);
      rows.rowCount += count;
      if (rows.byteSize() >= BATCH_BYTES) flush();
    }
    if (rows.rowCount > 0) flush();
  }
}

function signatureOf(prepared: PreparedStatement): Signature {
  const parameters = Array.from({ length: duckdb.nparams(prepared) }, (_, i) => ({
    name: duckdb.parameter_name(prepared, i + 1),
    type: isSettled(duckdb.param_type(prepared, i + 1))
      ? sqlTypeOf(duckdb.param_logical_type(prepared, i + 1))
      : undefined,
  }));
  if (parameters.length > 0 && !isSettled(duckdb.prepared_statement_column_type(prepared, 0))) return { parameters };
  const columns = Array.from({ length: duckdb.prepared_statement_column_count(prepared) }, (_, i) => ({
    name: duckdb.prepared_statement_column_name(prepared, i),
    type: sqlTypeOf(duckdb.prepared_statement_column_logical_type(prepared, i)),
  }));
  return { columns, parameters };
}

function columnsOf(result: Result): Columns {
  return Array.from({ length: duckdb.column_count(result) }, (_, i) => ({
    name: duckdb.column_name(result, i),
    type: sqlTypeOf(duckdb.column_logical_type(result, i)),
  }));
}
