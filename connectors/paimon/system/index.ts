// Plans and reads the system tables that are made of metadata. `$ro` and `$audit_log` are ordinary scans.
import { BatchBuilder } from "../../../shared/columns/builder.ts";
import { BATCH_BYTES } from "../../../shared/columns/column.ts";
import { type Field, field, UTF8 } from "../../../shared/columns/types.ts";
import { appendScalar, type Scalar } from "../../../shared/columns/values/scalar.ts";
import { TimeZone } from "../../../shared/columns/values/time-zone.ts";
import { mapAhead } from "../../../shared/runtime/concurrency.ts";
import { notSupported } from "../../../shared/runtime/errors.ts";
import { type Access, openStorage } from "../../../shared/storage/open-storage.ts";
import type { ReadTask, SourceBatch, Table } from "../../source.ts";
import { Branch } from "../metadata/branch.ts";
import { parseAtomicType } from "../metadata/schema-json.ts";
import { branchOf, type PaimonSpec } from "../model/spec.ts";
import { toDataType } from "../model/types.ts";
import type { SystemUnit } from "../model/unit.ts";
import { describeScope, pinningOptions } from "../plan/version.ts";
import { decodeCursor, encodeCursor } from "../read/cursor.ts";
import type { Located, MetadataTable } from "../table/address.ts";
import { BranchView, METADATA_READS, type TableContext } from "../table/branch-view.ts";
import { stateOf } from "../table/scope.ts";
import { travel } from "../table/time-travel.ts";
import { files } from "./files.ts";
import { branches, snapshots, tags } from "./history.ts";
import { manifests } from "./manifests.ts";
import { partitions } from "./partitions.ts";
import { options, schemas } from "./schemas.ts";
import type { SystemTable, SystemValue } from "./system-table.ts";

const TABLES: Readonly<Record<MetadataTable, SystemTable>> = {
  branches,
  files,
  manifests,
  options,
  partitions,
  schemas,
  snapshots,
  tags,
};

const PARTS_IN_A_UNIT = 1000;
/** Only for weighing units against each other. */
const PART_BYTES = 1024;

export async function openSystemTable(
  name: MetadataTable,
  context: TableContext,
  branch: string,
  { storageOptions, vending }: Located,
): Promise<Table<PaimonSpec, SystemUnit>> {
  const table = TABLES[name];
  const latest = await BranchView.open(context, branch);
  const state = table.isOfSnapshot ? await stateOf(latest, await travel(latest.branch, latest.options)) : undefined;
  const view = state?.view ?? latest;
  const scope = state && ({ kind: "states", views: [view], states: [state] } as const);
  const { version, pins } = scope ? describeScope(scope) : { version: "the present metadata", pins: [] };
  return {
    fields: Object.entries(table.columns).map(fieldOf),
    async plan({ predicate }) {
      const parts = await table.parts(view.branch, state?.snapshot, predicate);
      const units = Array.from({ length: Math.ceil(parts.length / PARTS_IN_A_UNIT) }, (_, i) => {
        const own = parts.slice(i * PARTS_IN_A_UNIT, (i + 1) * PARTS_IN_A_UNIT);
        return { unit: { v: 3, system: name, branch, parts: own } as const, bytes: own.length * PART_BYTES };
      });
      const { home, timeZone } = context;
      const branches = [{ name: branch, schema: view.schema, fileSchemas: [], options: view.options }];
      const spec: PaimonSpec = {
        v: 1,
        root: home.root,
        auditLog: false,
        timeZone,
        branches,
        pins,
        storageOptions,
        vending,
      };
      return { spec, units, version, repeatableWith: scope && pinningOptions(scope) };
    },
  };
}

export async function* readSystemUnit(
  { spec, unit, selection, cursor }: ReadTask<PaimonSpec, SystemUnit>,
  access: Access,
): AsyncGenerator<SourceBatch> {
  if (!Object.hasOwn(TABLES, unit.system))
    throw notSupported(`$${unit.system} needs a newer trawl. Upgrade the workers.`);
  const table = TABLES[unit.system as MetadataTable];
  const branch = new Branch({ root: spec.root, storage: openStorage(access) }, unit.branch);
  const { timeZone } = spec;
  const read = table.reader({ branch, spec: branchOf(spec, unit), timeZone, zone: new TimeZone(timeZone) });
  const from = decodeCursor(cursor);
  const builder = new BatchBuilder(selection.fields);
  let part = from.part;
  // The parts of a snapshot are manifests, which are large. The others are small files.
  for await (const rows of mapAhead(unit.parts.slice(part), table.isOfSnapshot ? 2 : METADATA_READS, read)) {
    const skipped = part === from.part ? (from.row ?? 0) : 0;
    let row = 0;
    for (const values of rows) {
      if (row++ < skipped) continue;
      for (const [i, { name }] of selection.fields.entries()) appendScalar(builder.columns[i], scalarOf(values[name]));
      builder.rowCount++;
      if (builder.byteSize() < BATCH_BYTES) continue;
      yield { batch: builder.finish(), next: encodeCursor({ part, row }) };
      builder.reset();
    }
    access.signal.throwIfAborted();
    part++;
  }
  if (builder.rowCount > 0) yield { batch: builder.finish(), next: encodeCursor({ part }) };
}

function fieldOf([name, text]: [string, string]): Field {
  if (text === "ARRAY<STRING>") return field(name, { kind: "list", item: field("item", UTF8) });
  const type = parseAtomicType(text, "A system table");
  return field(name, toDataType(type), type.nullable);
}

function scalarOf(value: SystemValue): Scalar {
  if (typeof value === "string") return Buffer.from(value);
  if (typeof value === "number") return BigInt(value);
  return Array.isArray(value) ? value.map(scalarOf) : ((value ?? null) as Scalar);
}
