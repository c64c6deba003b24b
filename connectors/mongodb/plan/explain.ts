// Asks the server which indexes it would use for a filter.
import type { Document } from "mongodb";
import { UNINDEXED_ID_ORDER } from "../read/query.ts";
import { unlessRefused } from "../server/failure.ts";
import type { Survey } from "../survey.ts";

/** The members of a plan that hold the stages before it. The last three are a router's, and the newer engine's. */
const INPUTS = ["inputStage", "inputStages", "shards", "winningPlan", "queryPlan"];

export interface UsedIndex {
  readonly name: string;
  /** Its fields, in order. */
  readonly paths: readonly string[];
  readonly isPartial: boolean;
  /** Whether each document has one entry, in the order of its values. */
  readonly isOrdered: boolean;
}

/** Undefined if the server would read a whole collection, or does not say. */
export async function indexesFor(survey: Survey, filter: Document): Promise<UsedIndex[] | undefined> {
  const find = { find: survey.namespace.name, filter, sort: UNINDEXED_ID_ORDER };
  const reply = await survey.ask({ explain: find, verbosity: "queryPlanner" }).catch(unlessRefused);
  // The plan of a view is that of a pipeline, unless all its stages became part of the query.
  const planner = reply?.queryPlanner ?? reply?.stages?.[0]?.$cursor?.queryPlanner;
  const stages = stagesOf(planner);
  if (planner === undefined || stages.some(({ stage }) => stage === "COLLSCAN")) return undefined;
  const scans = stages.filter(({ stage }) => stage === "IXSCAN");
  const byName = new Map(scans.map((scan) => [scan.indexName, indexOf(scan)]));
  return [...byName.values()];
}

function stagesOf(plan: Document | undefined): Document[] {
  return plan === undefined ? [] : [plan, ...INPUTS.flatMap((name) => [plan[name]].flat()).flatMap(stagesOf)];
}

function indexOf({ indexName, keyPattern, isPartial, isMultiKey }: Document): UsedIndex {
  // A wildcard index has the entry `$_path` before the field that the query uses.
  const paths = Object.keys(keyPattern).filter((path) => !path.startsWith("$"));
  const isOrdered = !isMultiKey && Object.values(keyPattern).every((direction) => typeof direction !== "string");
  return { name: indexName, paths, isPartial: isPartial === true, isOrdered };
}
