// The system tables that show a table's snapshots, tags and branches.
import { constantStats, mightMatch } from "../../../shared/predicate/prune.ts";
import { Branch, branchNames } from "../metadata/branch.ts";
import { type SystemTable, wallClockMillis } from "./system-table.ts";

export const snapshots: SystemTable<number> = {
  columns: {
    snapshot_id: "BIGINT NOT NULL",
    schema_id: "BIGINT NOT NULL",
    commit_user: "STRING NOT NULL",
    commit_identifier: "BIGINT NOT NULL",
    commit_kind: "STRING NOT NULL",
    commit_time: "TIMESTAMP(3) NOT NULL",
    base_manifest_list: "STRING NOT NULL",
    delta_manifest_list: "STRING NOT NULL",
    changelog_manifest_list: "STRING",
    total_record_count: "BIGINT",
    delta_record_count: "BIGINT",
    changelog_record_count: "BIGINT",
    watermark: "BIGINT",
    next_row_id: "BIGINT",
    operation: "STRING",
    writer_version: "STRING",
  },
  parts: async (branch, _, predicate) =>
    (await branch.listIds("snapshot")).filter((id) =>
      mightMatch(predicate, ({ path }) => (path[0] === "snapshot_id" ? constantStats(BigInt(id)) : undefined)),
    ),
  reader:
    ({ branch, zone }) =>
    async (id) => {
      const snapshot = await branch.findSnapshot(id);
      if (snapshot === undefined) return [];
      const { json } = snapshot;
      const row = {
        snapshot_id: id,
        schema_id: snapshot.schemaId,
        commit_user: json.text("commitUser"),
        commit_identifier: (await json.optionalLong("commitIdentifier")) ?? 0n,
        commit_kind: snapshot.commitKind,
        commit_time: wallClockMillis(zone, snapshot.timeMillis),
        base_manifest_list: snapshot.base.name,
        delta_manifest_list: snapshot.delta.name,
        changelog_manifest_list: snapshot.changelog?.name,
        total_record_count: snapshot.recordCount,
        delta_record_count: json.optionalNumber("deltaRecordCount"),
        changelog_record_count: json.optionalNumber("changelogRecordCount"),
        watermark: await json.optionalLong("watermark"),
        next_row_id: await json.optionalLong("nextRowId"),
        operation: json.optionalText("operation"),
        writer_version: json.optionalText("writerVersion"),
      };
      return [row];
    },
};

export const tags: SystemTable<string> = {
  columns: {
    tag_name: "STRING NOT NULL",
    snapshot_id: "BIGINT NOT NULL",
    schema_id: "BIGINT NOT NULL",
    commit_time: "TIMESTAMP(3) NOT NULL",
    record_count: "BIGINT",
    create_time: "TIMESTAMP(3)",
    time_retained: "STRING",
  },
  parts: (branch) => branch.tagNames(),
  reader:
    ({ branch, zone }) =>
    async (name) => {
      const tag = await branch.findTag(name);
      if (tag === undefined) return [];
      const retained = tag.json.optionalNumber("tagTimeRetained");
      const row = {
        tag_name: name,
        snapshot_id: tag.id,
        schema_id: tag.schemaId,
        commit_time: wallClockMillis(zone, tag.timeMillis),
        record_count: tag.recordCount,
        create_time: millisOfClock(tag.json.texts("tagCreateTime").map(Number)),
        time_retained: retained === undefined ? undefined : durationText(retained),
      };
      return [row];
    },
};

export const branches: SystemTable<string> = {
  columns: { branch_name: "STRING NOT NULL", create_time: "TIMESTAMP(3) NOT NULL" },
  parts: ({ home }) => branchNames(home),
  reader:
    ({ branch: { home }, zone }) =>
    async (name) => {
      // Java takes the time of the branch's folder. An object store has none, so this takes that of its first schema.
      const branch = new Branch(home, name);
      const [first] = await branch.listIds("schema");
      const file = first === undefined ? undefined : await home.storage.stat(branch.schemaUri(first));
      return file === undefined
        ? []
        : [{ branch_name: name, create_time: wallClockMillis(zone, file.modifiedMs ?? 0) }];
    },
};

/** Java stores a LocalDateTime as a list of its fields, less the zeros at its end. */
function millisOfClock([year, month, day, hour, minute, second = 0, nanos = 0]: number[]): number | undefined {
  const millis = Date.UTC(year, month - 1, day, hour, minute, second, Math.floor(nanos / 1e6));
  return Number.isNaN(millis) ? undefined : millis;
}

/** Java's `Duration.toString()`, such as PT36H or PT1M30S. */
function durationText(seconds: number): string {
  const parts = {
    H: Math.floor(seconds / 3600),
    M: Math.floor(seconds / 60) % 60,
    S: Number((seconds % 60).toFixed(6)),
  };
  const text = Object.entries(parts).map(([unit, count]) => (count === 0 ? "" : `${count}${unit}`));
  return `PT${text.join("") || "0S"}`;
}
