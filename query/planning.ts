// Plans any request. The code for SQL is loaded only by one that has a query.
import { type LoadOrder, planLoad } from "../connectors/loading.ts";
import { planScan, type SchemaWithFacts, schemaWithFacts } from "../connectors/planning.ts";
import type { LoadPlan, ScanPlan } from "../shared/jobs/plan.ts";
import type { LoadRequest, ScanRequest } from "../shared/jobs/request.ts";
import type { FollowedTable, QueryAccess } from "./job/open-query.ts";
import type { QueryDescription } from "./job/plan-query.ts";

const queries = () => import("./job/plan-query.ts");

export async function planRequest(
  request: ScanRequest,
  access: QueryAccess,
  parallelism: number,
  streams = 1,
): Promise<ScanPlan> {
  return (request.sql === undefined ? planScan : (await queries()).planQuery)(request, access, parallelism, streams);
}

export async function planLoadRequest(request: LoadRequest, access: QueryAccess, order: LoadOrder): Promise<LoadPlan> {
  return (request.scan.sql === undefined ? planLoad : (await queries()).planQueryLoad)(request, access, order);
}

export async function requestSchema(request: ScanRequest, access: QueryAccess): Promise<SchemaWithFacts> {
  if (request.sql === undefined) return schemaWithFacts(request, access);
  return { fields: (await describeQueryRequest(request, access)).fields, facts: [] };
}

export async function findFollowedTable(request: ScanRequest, access: QueryAccess): Promise<FollowedTable> {
  return (await import("./job/open-query.ts")).followedTable(request, access);
}

export async function describeQueryRequest(request: ScanRequest, access: QueryAccess): Promise<QueryDescription> {
  return (await queries()).describeRequest(request, access);
}
