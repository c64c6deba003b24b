import type { LoadRequest } from "../shared/jobs/request.ts";
import type { Options } from "../shared/runtime/options.ts";

/** A compaction is a load of a table onto itself, which its target plans: see `Target.planUpkeep`. */
export function compactionOf(target: string, options: Options, strategy: "full" | "minor"): LoadRequest {
  const scan = { sources: [target], options: {}, columns: [], auditLog: false, splits: [] };
  return { scan, target, targetOptions: { ...options, mode: "compact", "compact-strategy": strategy } };
}
