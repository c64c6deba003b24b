import type { Options } from "../../shared/runtime/options.ts";
import { dottedLayout } from "../catalog-layouts.ts";
import { compactionOf } from "../compaction.ts";
import type { Connector } from "../connector.ts";
import { absolute } from "../paths.ts";

const ONLY_PAIMON = "for Paimon tables only. Write the source as paimon:PATH.";

export const paimon: Connector = {
  schemes: ["paimon:"],
  source: async () => (await import("./index.ts")).paimon,
  target: async () => (await import("./write/index.ts")).paimonTarget,
  compacts: true,
  members: { auditLog: `The audit log is ${ONLY_PAIMON}`, splits: `Splits are ${ONLY_PAIMON}` },
  withAbsolutePaths(address, { metastore, uri, warehouse }, directory) {
    // With any of these, what follows the scheme is a name. A REST catalog's warehouse is a name too.
    if ((metastore ?? uri ?? warehouse) === undefined)
      return { address: `paimon:${absolute(address.slice("paimon:".length), directory)}` };
    return warehouse === undefined || uri !== undefined
      ? { address }
      : { address, options: { warehouse: absolute(warehouse, directory) } };
  },
  // Casts depend on a time zone, and a scan must not change with where it is planned.
  clientOptions: () => ({ "time-zone": Intl.DateTimeFormat().resolvedOptions().timeZone ?? "UTC" }),
  connectionOptions: /^(token|uri$|warehouse$|metastore$)/,
  catalogAllows: (root, _, { uri, warehouse }) => [root, uri ?? warehouse].filter((entry) => entry !== undefined),
  catalogLayout(root, { metastore, uri, warehouse }) {
    if ((metastore ?? uri ?? warehouse) !== undefined) return dottedLayout(root.slice("paimon:".length));
    const database = /([^/:]+)\.db\/?$/.exec(root)?.[1];
    if (database !== undefined) return dottedLayout(database);
    return { databasePath: (name) => `${name}.db`, tablePath: (name, table) => `${name}.db/${table}` };
  },
  takesChanges: {
    label: "paimon:TABLE",
    identityOf: (address) => address.replace(/\/+$/, ""),
    optionsFor: (order): Options =>
      "column" in order ? { "sequence-column": order.column } : { "sequence-value": order.value },
    uniqueIdOptions: {},
    upkeep: ({ target, targetOptions }, receipt) =>
      receipt.bucketsToCompact ? compactionOf(target, targetOptions, "minor") : undefined,
  },
  givesChanges: {
    label: "paimon: table",
    options: ["accept-schema"],
    open: async (request, view) => (await import("./follow/feed.ts")).openFeed(request, view),
  },
};
