import { abortLoad, commitLoad, planRest } from "../../connectors/loading.ts";
import { listSource } from "../../connectors/planning.ts";
import {
  describeQueryRequest,
  findFollowedTable,
  planLoadRequest,
  planRequest,
  requestSchema,
} from "../../query/planning.ts";
import { serveTasks } from "../../shared/runtime/thread-server.ts";
import { browseCatalogs } from "./catalog-browsing.ts";
import type { PlannerTask } from "./planner.ts";
import { queryAccess } from "./query-access.ts";

async function answer(task: Exclude<PlannerTask, { kind: "planRest" }>, signal: AbortSignal): Promise<unknown> {
  switch (task.kind) {
    case "plan":
      return planRequest(task.request, queryAccess(task, signal), task.parallelism, task.streams);
    case "schema":
      return requestSchema(task.request, queryAccess(task, signal));
    case "describe":
      return describeQueryRequest(task.request, queryAccess(task, signal));
    case "followedTable":
      return findFollowedTable(task.request, queryAccess(task, signal));
    case "list":
      return listSource(task.request, { allow: task.allow, signal });
    case "constant":
      return (await import("./constant-query.ts")).runConstant(task.query, signal);
    case "browse":
      return browseCatalogs(task.query, task.catalogs, signal);
    case "planLoad":
      return planLoadRequest(task.request, queryAccess({ ...task, request: task.request.scan }, signal), task.order);
    case "commit":
      return commitLoad(task.load, task.receipts, signal);
    case "abort":
      return abortLoad(task.load, task.receipts, signal);
  }
}

serveTasks(async function* (task: PlannerTask, { signal }) {
  if (task.kind === "planRest") yield* planRest(task.spec, task.rest, signal);
  else yield await answer(task, signal);
});
