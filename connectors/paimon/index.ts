import { TrawlError } from "../../shared/runtime/errors.ts";
import { openStorage } from "../../shared/storage/open-storage.ts";
import type { Source } from "../source.ts";
import { tableAccess } from "./catalog/table-access.ts";
import { explainMissingFile } from "./metadata/expiry.ts";
import { withFileSchemas } from "./metadata/file-schemas.ts";
import type { PaimonSpec } from "./model/spec.ts";
import type { PaimonUnit, SystemUnit } from "./model/unit.ts";
import type { PaimonRequest } from "./open.ts";
import { readFiltered } from "./read/unit-filter.ts";

/** Planning is loaded on first use, so that worker threads start without it. */
export const paimon: Source<PaimonSpec, PaimonUnit | SystemUnit, PaimonRequest> = {
  async open(request, access) {
    return (await import("./open.ts")).openTable(request, access);
  },

  async *planRest(task, access) {
    yield* (await import("./plan/pages/rest.ts")).planRest(task, access);
  },

  async *read(task, requestAccess) {
    const { spec, unit } = task;
    if (spec.v !== 1 || ![1, 2, 3].includes(unit.v)) {
      throw new TrawlError("UNSUPPORTED", "This Paimon plan is from a newer trawl. Upgrade the workers.");
    }
    const access = tableAccess(requestAccess, spec);
    try {
      if (unit.v === 3) return yield* (await import("./system/index.ts")).readSystemUnit({ ...task, unit }, access);
      yield* readFiltered({ ...task, unit, spec: await withFileSchemas(spec, unit, access) }, access);
    } catch (error) {
      throw await explainMissingFile(error, openStorage(access), spec.pins);
    }
  },

  async list(source, access, isWanted) {
    if ("schemas-from" in access.options) return (await import("./follow/schemas.ts")).listSchemas(source, access);
    return (await import("./table/list.ts")).listEntries(source, access, isWanted);
  },
};
