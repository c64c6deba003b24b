import type { Options } from "../../shared/runtime/options.ts";
import { redactUris } from "../../shared/runtime/redact.ts";
import type { Connector } from "../connector.ts";
import { absolute } from "../paths.ts";

export const files: Connector = {
  schemes: [],
  source: async () => (await import("./index.ts")).files,
  target: async () => (await import("./write/index.ts")).filesTarget,
  withAbsolutePaths: (address, _, directory) => ({ address: absolute(address, directory) }),
  takesChanges: {
    label: "a folder",
    isLog: true,
    identityOf: (address) => redactUris(address).replace(/\/+$/, ""),
    // The user's mode says what the first copy does with files that are there already.
    optionsFor: (_, isFirst): Options => (isFirst ? {} : { mode: "append" }),
    uniqueIdOptions: {},
  },
};
