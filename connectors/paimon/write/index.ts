import { TrawlError } from "../../../shared/runtime/errors.ts";
import { choiceOption } from "../../../shared/runtime/options.ts";
import type { Target } from "../../target.ts";
import { hasPrimaryKey } from "../model/schema.ts";
import { listOption } from "../model/stored-options.ts";
import { cleanUp } from "./commit/clean-up.ts";
import { commit } from "./commit/commit.ts";
import { prepare } from "./prepare.ts";
import { reachTable } from "./reach.ts";
import { homeOf, MODES, type WriteReceipt, type WriteSpec } from "./spec.ts";

export const paimonTarget: Target<WriteSpec, WriteReceipt> = {
  keyColumns: (options) => listOption(options, "primary-key"),
  async planUpkeep(request, access) {
    if (choiceOption(access.options, "mode", MODES) !== "compact") return undefined;
    return (await import("./compact/plan.ts")).planCompaction(request, access);
  },
  prepare,
  async write(task, batches, access) {
    const spec = known(task.spec);
    if (spec.mode === "compact") return (await import("./compact/rewrite.ts")).compactUnit(task, access);
    const home = homeOf(spec, access);
    if (hasPrimaryKey(spec.schema)) return (await import("./keyed/write-unit.ts")).writeKeyedUnit(task, batches, home);
    return (await import("./write-unit.ts")).writeUnit(task, batches, home);
  },
  commit: async (spec, receipts, access) => commit(known(spec), receipts.map(known), access),
  abort: async (spec, receipts, access) => cleanUp(known(spec), receipts.map(known), await reachTable(spec, access)),
};

function known<Stored extends { readonly v: number }>(stored: Stored): Stored {
  if ([1, 2, 3].includes(stored.v)) return stored;
  throw new TrawlError("UNSUPPORTED", "This load was begun by a newer release of trawl. Upgrade this server.");
}
