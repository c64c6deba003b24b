// A worker's part of a compaction. The rows come through the same merge as those of a scan.
import { type Batch, makeColumn } from "../../../../shared/columns/column.ts";
import { INT8 } from "../../../../shared/columns/types.ts";
import { ALWAYS } from "../../../../shared/predicate/predicate.ts";
import type { Access } from "../../../../shared/storage/open-storage.ts";
import { kindsOf } from "../../../row-kinds.ts";
import type { WriteTask } from "../../../target.ts";
import { paimon } from "../../index.ts";
import { MAIN_BRANCH } from "../../metadata/branch.ts";
import { hasPrimaryKey } from "../../model/schema.ts";
import type { PaimonSpec } from "../../model/spec.ts";
import { ROW_KIND, SEQUENCE_NUMBER } from "../../model/system-fields.ts";
import { type PaimonField, toField } from "../../model/types.ts";
import type { PaimonUnit } from "../../model/unit.ts";
import { AttemptFiles } from "../attempt-files.ts";
import { type RunPlace, writeRun } from "../keyed/sorted-files.ts";
import {
  branchSpecOf,
  homeOf,
  locationsOf,
  NO_NULLS,
  type Replacement,
  type WriteReceipt,
  type WriteSpec,
} from "../spec.ts";
import { appendRows } from "../write-unit.ts";

/** Files of one bucket, or a range of their keys. */
interface Rewrite extends RunPlace, Pick<PaimonUnit, "files" | "keyRange"> {
  readonly keepsRetractions: boolean;
}

export interface CompactionUnit {
  readonly tasks: readonly (Rewrite & Replacement)[];
}

export async function compactUnit(task: WriteTask<WriteSpec>, access: Access): Promise<WriteReceipt> {
  const { spec } = task;
  const { tasks } = task.work as CompactionUnit;
  const files = new AttemptFiles(task, homeOf(spec, access));
  try {
    for (const rewrite of tasks.filter((one) => one.files.length > 0)) {
      if (hasPrimaryKey(spec.schema)) await rewriteRun(files, rewrite, access);
      else {
        const { fields } = spec.schema;
        await appendRows(files, fields.map(toField), readRows(files, rewrite, fields, access), access);
      }
    }
    await files.settle();
  } catch (error) {
    await files.discard();
    throw error;
  }
  const replacements = tasks.map(({ partition, bucket, upperLevels, level, rewritten, moved }) => ({
    partition,
    bucket,
    upperLevels,
    level,
    rewritten,
    moved,
  }));
  return { v: 3, groups: files.groups, nulls: NO_NULLS, replacements };
}

/** Merges the files into one sorted run. */
export function rewriteRun(files: AttemptFiles, rewrite: Rewrite, access: Access): Promise<void> {
  const fields = [...files.spec.schema.fields, SEQUENCE_NUMBER, ROW_KIND];
  async function* records(): AsyncGenerator<Batch> {
    for await (const { rowCount, columns } of readRows(files, rewrite, fields, access)) {
      const kinds = makeColumn(INT8, rowCount, { values: kindsOf(columns[columns.length - 1]) });
      yield { rowCount, columns: [...columns.slice(0, -1), kinds] };
    }
  }
  return writeRun(files, rewrite, records());
}

async function* readRows(
  { spec, pulse }: AttemptFiles,
  { partition, bucket, files, keyRange, keepsRetractions }: Rewrite,
  fields: readonly PaimonField[],
  access: Access,
): AsyncGenerator<Batch> {
  const { root, timeZone, storageOptions, vending, schema, plannedAt } = spec;
  const branch = branchSpecOf(spec);
  const branches = [{ ...branch, options: schema.options }];
  const scan: PaimonSpec = {
    v: 1,
    root,
    auditLog: keepsRetractions,
    timeZone,
    branches,
    pins: [],
    storageOptions,
    vending,
  };
  const unit: PaimonUnit = {
    v: 1,
    mode: hasPrimaryKey(schema) ? "merge" : "raw",
    branch: MAIN_BRANCH,
    snapshotId: plannedAt,
    schemaId: schema.id,
    partition: locationsOf(spec).partition(partition).described,
    bucket,
    files,
    keyRange,
  };
  const selection = { fields: fields.map(toField), predicate: ALWAYS };
  for await (const { batch } of paimon.read({ spec: scan, unit, selection, cursor: new Uint8Array(0) }, access)) {
    if (batch.rowCount > 0) yield batch;
    else await pulse();
  }
}
