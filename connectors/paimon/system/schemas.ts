// The system tables that show a table's schema files.
import { shownOptions } from "../metadata/schema-json.ts";
import { type SystemTable, wallClockMillis } from "./system-table.ts";

export const schemas: SystemTable<number> = {
  columns: {
    schema_id: "BIGINT NOT NULL",
    fields: "STRING NOT NULL",
    partition_keys: "STRING NOT NULL",
    primary_keys: "STRING NOT NULL",
    options: "STRING NOT NULL",
    comment: "STRING",
    update_time: "TIMESTAMP(3) NOT NULL",
  },
  parts: (branch) => branch.listIds("schema"),
  reader:
    ({ branch, zone }) =>
    async (id) => {
      const json = await branch.schemaFile(id);
      const row = {
        schema_id: id,
        fields: JSON.stringify(json.raw("fields") ?? []),
        partition_keys: JSON.stringify(json.texts("partitionKeys")),
        primary_keys: JSON.stringify(json.texts("primaryKeys")),
        options: JSON.stringify(shownOptions(json)),
        comment: json.optionalText("comment"),
        update_time: wallClockMillis(zone, json.optionalNumber("timeMillis") ?? 0),
      };
      return [row];
    },
};

export const options: SystemTable<number> = {
  columns: { key: "STRING NOT NULL", value: "STRING NOT NULL" },
  parts: async (branch) => (await branch.listIds("schema")).slice(-1),
  reader:
    ({ branch }) =>
    async (id) =>
      Object.entries(shownOptions(await branch.schemaFile(id))).map(([key, value]) => ({ key, value })),
};
