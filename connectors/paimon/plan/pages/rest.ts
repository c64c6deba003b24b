import { notSupported } from "../../../../shared/runtime/errors.ts";
import { type Access, openStorage } from "../../../../shared/storage/open-storage.ts";
import type { PlanTask, UnitPage } from "../../../source.ts";
import { tableAccess } from "../../catalog/table-access.ts";
import type { TableAuthority } from "../../metadata/branch.ts";
import { explainMissingFile } from "../../metadata/expiry.ts";
import type { PinnedState } from "../../model/paging.ts";
import { branchOf, type PaimonSpec } from "../../model/spec.ts";
import type { PaimonUnit } from "../../model/unit.ts";
import { BranchView } from "../../table/branch-view.ts";
import { FileFinder } from "../file-finder.ts";
import { withFilter } from "../plan.ts";
import { Report } from "../report.ts";
import { type PageCursor, type PagedState, StatePages } from "./state-pages.ts";

/** Plans from the spec alone: it asks no catalog, and looks for no latest schema or snapshot. */
export async function* planRest(
  { spec, selection, hints, rest }: PlanTask<PaimonSpec>,
  access: Access,
): AsyncGenerator<UnitPage<PaimonUnit>> {
  const cursor = rest as PageCursor;
  const paging = spec.paging ?? spec.readOptimizedPaging;
  if (cursor.v !== 1 || paging === undefined) throw notSupported("A newer trawl began this Paimon plan.");
  const storage = openStorage(tableAccess(access, spec));
  const home = { root: spec.root, storage, authority: authorityOf(spec) };
  const isReadOptimized = spec.readOptimizedPaging !== undefined;
  const context = { home, requestOptions: access.options, timeZone: spec.timeZone, isReadOptimized };
  const stateOf = async ({ branch, snapshot }: PinnedState): Promise<PagedState> => {
    const newView = (): Promise<BranchView> => BranchView.open(context, branch);
    const finder = new FileFinder(await newView(), selection.predicate, new Report());
    return { newView, snapshot, manifests: await finder.manifestsOf(snapshot) };
  };
  try {
    const pages = new StatePages(await Promise.all(paging.states.map(stateOf)), selection, hints);
    for await (const page of pages.from(cursor)) {
      access.signal.throwIfAborted();
      yield { ...page, units: withFilter(page.units, paging.where) };
    }
  } catch (error) {
    throw await explainMissingFile(error, storage, spec.pins);
  }
}

/** Answers with the schemas and options that the first page was planned with. */
function authorityOf(spec: PaimonSpec): TableAuthority {
  return {
    async latestSchema(branch) {
      const { schema, options } = branchOf(spec, { branch });
      return { ...schema, options };
    },
    latestSnapshot: async () => "unsupported",
  };
}
