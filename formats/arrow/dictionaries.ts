import { ColumnBuilder } from "../../shared/columns/builder.ts";
import type { Column } from "../../shared/columns/column.ts";
import { sameType } from "../../shared/columns/types.ts";
import { MAX_ROW_BYTES } from "../decoded-batch.ts";
import { overLimit } from "../file-fault.ts";
import { StoredArray } from "./arrays.ts";
import { type Body, misfit } from "./body.ts";
import { Budget, OverBudget } from "./budget.ts";
import type { Table } from "./flatbuffer.ts";
import type { StoredField } from "./schema.ts";

const DICTIONARY_BATCH = { id: 0, batch: 1, isDelta: 2 };

/** The current dictionaries of the columns that one read wants. */
export class Dictionaries {
  private readonly byId = new Map<number, { values: StoredField; builder: ColumnBuilder }>();

  constructor(wanted: readonly StoredField[]) {
    for (const stored of wanted) this.register(stored);
  }

  get areNeeded(): boolean {
    return this.byId.size > 0;
  }

  readonly of = ({ dictionary }: StoredField): Column =>
    this.byId.get(dictionary?.id as number)?.builder.finish() as Column;

  /** Takes in a message that replaces a dictionary or adds to it. */
  async update(header: Table, bodyOf: (batch: Table) => Body): Promise<void> {
    const entry = this.byId.get(header.long(DICTIONARY_BATCH.id) ?? 0);
    if (entry === undefined) return;
    const batch = header.table(DICTIONARY_BATCH.batch);
    if (batch === undefined) throw misfit();
    const array = new StoredArray(entry.values, bodyOf(batch), this.of);
    const column = await array.read(0, array.length, new Budget(2 * MAX_ROW_BYTES)).catch((thrown) => {
      throw thrown instanceof OverBudget ? overLimit("a dictionary takes more than 1 GiB") : thrown;
    });
    const { builder } = entry;
    builder.truncate(header.byte(DICTIONARY_BATCH.isDelta) === 1 ? builder.length - 1 : 0);
    builder.appendRange(column, 0, column.length);
    builder.appendNull();
  }

  private register({ children, dictionary }: StoredField): void {
    for (const child of children) this.register(child);
    if (dictionary === undefined) return;
    const { id, values } = dictionary;
    this.register(values);
    const known = this.byId.get(id);
    if (known !== undefined && !sameType(known.builder.type, values.field.type)) throw misfit();
    const builder = new ColumnBuilder(values.field.type);
    builder.appendNull();
    this.byId.set(id, { values, builder });
  }
}
