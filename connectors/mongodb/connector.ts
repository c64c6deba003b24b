import { serverLayout } from "../catalog-layouts.ts";
import type { Connector } from "../connector.ts";

export const mongodb: Connector = {
  schemes: ["mongodb://", "mongodb+srv://"],
  source: async () => (await import("./index.ts")).mongodb,
  // The parameters of the URI may name the operator's own files and identity, which the entry must repeat.
  catalogAllows: (root, rest) => [root + (/\?.*/s.exec(rest)?.[0] ?? "")],
  catalogLayout: serverLayout,
  givesChanges: {
    label: "mongodb:// collection",
    options: ["accept-uuid"],
    open: async (request, view) => (await import("./changes/feed.ts")).openFeed(request, view),
  },
};
