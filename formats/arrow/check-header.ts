// apache-arrow believes every count in a header, so one damaged byte can keep it busy for minutes. This looks first at a
// header that someone else wrote. The numbers are those of Arrow's Message.fbs and Schema.fbs.
import { notSupported } from "../../shared/runtime/errors.ts";
import { Table } from "./flatbuffer.ts";
import { BATCH, FIELD, HEADER_KIND, MESSAGE } from "./vocabulary.ts";

const SCHEMA = { fields: 1, metadata: 2 };
const DECIMAL = { kind: 7, bits: 2 };
const TIMESTAMP = { kind: 10, zone: 1 };
/** Fields may share their parts, so decoding can rightly visit more than the header's own length. */
const WORK_A_BYTE = 16;

/** Throws a RangeError for a damaged header, and UNSUPPORTED for one that our decoder would misread. */
export function checkHeader(bytes: Uint8Array, expected: "schema" | "batch"): void {
  let allowance = WORK_A_BYTE * bytes.length;
  const spend = (work: number): void => {
    allowance -= work + 1;
    if (allowance < 0) throw new RangeError("The header refers to its own parts too often.");
  };
  const visit = (parent: Table, vector: number, check: (item: Table) => void): void => {
    for (let i = 0; i < parent.count(vector); i++) check(parent.item(vector, i) as Table);
  };
  const checkEntry = (entry: Table): void => spend((entry.text(0)?.length ?? 0) + (entry.text(1)?.length ?? 0));
  const checkField = (field: Table): void => {
    const [kind, type] = [field.byte(FIELD.typeKind), field.table(FIELD.type)];
    spend(field.text(FIELD.name)?.length ?? 0);
    if (kind === TIMESTAMP.kind) spend(type?.text(TIMESTAMP.zone)?.length ?? 0);
    if (kind === DECIMAL.kind && (type?.int(DECIMAL.bits) ?? 128) < 128) {
      throw notSupported("Decimals of under 128 bits are not supported.");
    }
    visit(field, FIELD.metadata, checkEntry);
    visit(field, FIELD.children, checkField);
  };

  const message = Table.rootOf(bytes);
  const header = message.table(MESSAGE.header);
  if (header === undefined || message.byte(MESSAGE.headerKind) !== HEADER_KIND[expected]) {
    throw new RangeError(`The header is not that of a ${expected}.`);
  }
  visit(message, MESSAGE.metadata, checkEntry);
  if (expected === "schema") {
    visit(header, SCHEMA.metadata, checkEntry);
    visit(header, SCHEMA.fields, checkField);
  } else {
    for (const vector of [BATCH.nodes, BATCH.buffers, BATCH.variadicCounts]) spend(header.count(vector));
    if (header.table(BATCH.compression) !== undefined) throw notSupported("Compressed batches are not supported.");
  }
}
