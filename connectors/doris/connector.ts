import type { Options } from "../../shared/runtime/options.ts";
import type { Connector } from "../connector.ts";

export const doris: Connector = {
  schemes: ["doris://", "doris+https://"],
  target: async () => (await import("./index.ts")).dorisTarget,
  createTable: async (fields, options) => (await import("./create-table.ts")).createTable(fields, options),
  afterFailedLoad:
    "A Unique table keeps the rows that reached it, so run the load again. " +
    "Any other table got none, unless the error says so.",
  takesChanges: {
    label: "doris://USER@HOST:PORT/DB.TABLE",
    identityOf: (address) => address.replace(/^doris(\+https)?:\/\/.*\//, "doris:"),
    optionsFor: (order): Options =>
      "column" in order ? { "sequence-column": order.column } : { "sequence-value": order.value },
    uniqueIdOptions: { "check-request-id": "false" },
  },
};
