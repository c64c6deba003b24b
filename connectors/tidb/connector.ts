import { serverLayout } from "../catalog-layouts.ts";
import type { Connector } from "../connector.ts";
import { absolute } from "../paths.ts";

export const tidb: Connector = {
  schemes: ["tidb://"],
  source: async () => (await import("./table/index.ts")).tidb,
  catalogLayout: serverLayout,
};

export const ticdc: Connector = {
  schemes: ["ticdc:"],
  source: async () => (await import("./feed/index.ts")).ticdc,
  withAbsolutePaths: (address, _, directory) => ({
    address: `ticdc:${absolute(address.slice("ticdc:".length), directory)}`,
  }),
  givesChanges: {
    label: "ticdc: feed",
    options: ["initial"],
    open: async (request, view) => (await import("./feed/follow.ts")).openFeed(request, view),
  },
};
