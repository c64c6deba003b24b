// Finds the connectors that give and take a follower's changes, and turns an interval into a request.
import type { Changes, ChangeTarget, Feed, IntervalBounds, SourceView } from "../../connectors/changes.ts";
import type { Connector } from "../../connectors/connector.ts";
import { CONNECTORS, connectorOf } from "../../connectors/registry.ts";
import type { Entry } from "../../connectors/source.ts";
import type { FollowedTable } from "../../query/job/open-query.ts";
import type { Field } from "../../shared/columns/types.ts";
import type { ChangeRules, ScanRequest } from "../../shared/jobs/request.ts";
import { invalidRequest, notFound } from "../../shared/runtime/errors.ts";
import { didYouMean } from "../../shared/runtime/nearest.ts";
import type { Options } from "../../shared/runtime/options.ts";
import { CATALOG_CONNECTORS } from "../planning/catalogs.ts";

const SOURCES = [...CONNECTORS.values()].flatMap(({ givesChanges }) => givesChanges ?? []);
const TARGETS = [...CONNECTORS.values()].flatMap(({ takesChanges }) => takesChanges ?? []);

/** How a follower looks at its source, in this process or on a cluster. */
export interface Inspector {
  list(request: ScanRequest, signal: AbortSignal): Promise<Entry[]>;
  schema(request: ScanRequest, signal: AbortSignal): Promise<Field[]>;
  followedTable(request: ScanRequest, signal: AbortSignal): Promise<FollowedTable>;
}

/** The changes of a request's one table, with its filter or its query applied. */
export interface FollowedSource {
  /** Reads the table with neither. */
  readonly table: ScanRequest;
  readonly feed: Feed;
  changes(interval: IntervalBounds, feedOptions: Options, rules: ChangeRules): Changes;
}

export async function openSource(
  request: ScanRequest,
  inspector: Inspector,
  signal: AbortSignal,
): Promise<FollowedSource> {
  const { where, sql, patienceMs } = request;
  for (const name of ["limit", "seed", "shard"] as const)
    if (request[name] !== undefined) throw invalidRequest(`--follow takes no --${name}.`);
  const queried = sql && (await inspector.followedTable(request, signal));
  const table = queried ? { ...queried.source, patienceMs } : { ...request, where: undefined };
  const view: SourceView = {
    list: (scan) => inspector.list(scan, signal),
    schema: (scan) => inspector.schema(scan, signal),
  };
  const [address = "", ...others] = table.sources;
  const { givesChanges } = await connectorFor(address, view);
  if (givesChanges === undefined || others.length > 0)
    throw invalidRequest(`--follow reads ${SOURCES.map(({ label }) => `one ${label}`).join(" or ")}.`);
  const feed = await givesChanges.open(table, view);
  return {
    table,
    feed,
    changes(interval, feedOptions, rules) {
      const found = feed.changes(interval, feedOptions);
      const changes = { ...rules, ...("value" in found.order && { order: found.order.value }) };
      if (!sql || !queried) return { ...found, scan: { ...found.scan, where, changes } };
      const { sources, options, auditLog } = found.scan;
      const tables = { [queried.name]: { sources, options } };
      return { ...found, scan: { ...request, options: {}, auditLog, sql: { ...sql, tables }, changes } };
    },
  };
}

export async function changeTargetOf(address: string, view: Pick<SourceView, "list">): Promise<ChangeTarget> {
  const { takesChanges } = await connectorFor(address, view);
  if (takesChanges !== undefined) return takesChanges;
  throw invalidRequest(
    `--follow needs a target that takes changes: ${TARGETS.map(({ label }) => label).join(" or ")}.`,
  );
}

/** A `catalog:` name does not say whose it is, so the coordinator is asked. */
async function connectorFor(address: string, view: Pick<SourceView, "list">): Promise<Connector> {
  const name = /^catalog:([^/]*)/.exec(address)?.[1];
  if (name === undefined) return connectorOf(address);
  const catalogs = await view.list(CATALOG_CONNECTORS);
  const connector = CONNECTORS.get(catalogs.find((entry) => entry.name === name)?.details?.connector ?? "");
  if (connector !== undefined) return connector;
  const names = catalogs.map((entry) => entry.name);
  throw notFound(`There is no catalog "${name}".${didYouMean(name, names)}`);
}
