import { type Field, field, UTF8 } from "../../../shared/columns/types.ts";
import { invalidRequest, notSupported, schemaMismatch } from "../../../shared/runtime/errors.ts";
import { ROW_KIND } from "../../changes.ts";
import type { Plan, PlanHints, PlannedUnit, Selection } from "../../source.ts";
import { refuseMisleadingTests } from "../misleading-tests.ts";
import { commonSpec, type Opened } from "../plan/opened.ts";
import { projectedNames } from "../pushdown.ts";
import type { Namespace } from "../server/catalog.ts";
import { pinTime } from "../server/snapshot.ts";
import type { MongoSpec, MongoUnit } from "../spec.ts";
import { namespaceOf } from "../uri.ts";
import { type ChangeBounds, describePosition, POSITIONS_A_SECOND } from "./position.ts";

/** A shorter stretch is not worth a stream of its own. */
const MIN_UNIT_SECONDS = 2n;
const UNITS_A_SLOT = 2;

export function checkHasChanges({ database, name, kind, hasIdIndex }: Namespace): void {
  if (kind === "collection" && hasIdIndex && !name.startsWith("system.") && !/^(admin|config|local)$/.test(database))
    return;
  const what = { view: "a view. Follow its collection instead", timeseries: "a time series" }[kind];
  throw notSupported(`MongoDB has no change stream for ${database}.${name}, which is ${what ?? "the server's own"}.`);
}

export function withRowKind(fields: readonly Field[]): Field[] {
  if (!fields.some(({ name }) => name === ROW_KIND)) return [field(ROW_KIND, UTF8, false), ...fields];
  throw schemaMismatch(
    `The column "${ROW_KIND}" says what changed, so no field can have it. Name the field's column otherwise in ` +
      `mongodb.schema, such as "kind STRING FROM ${ROW_KIND}".`,
  );
}

export async function planChanges(
  opened: Opened,
  { from, to: wanted }: ChangeBounds,
  { fields, predicate }: Selection,
  { parallelism }: PlanHints,
): Promise<Plan<MongoSpec, MongoUnit>> {
  const { uri, options, deployment, survey, schema } = opened;
  if (from === 0n)
    throw invalidRequest("Changes cannot start at 0. trawl ls with this option prints the present position.");
  const { position: to, snapshot, notBefore } = await pinTime(deployment, survey.namespace, options, wanted);
  if (to === undefined) throw noOplog();
  if (from > to) throw invalidRequest(`Option mongodb.changes starts after the present, ${describePosition(to)}.`);
  refuseMisleadingTests(predicate, fields);
  const values = fields.filter(({ name }) => name !== ROW_KIND);
  const spec: MongoSpec = {
    ...(await commonSpec(opened)).spec,
    ...{ v: 2, resume: "key", snapshot, notBefore },
    outlastsSnapshot: options.snapshot !== "on",
    projection: options.pushdown ? projectedNames(values) : undefined,
  };
  const version = `changes after ${describePosition(from)}, up to ${describePosition(to)}`;
  return { spec, units: cutInterval(namespaceOf(uri), from, to, parallelism), version, warnings: schema.warnings };
}

export function noOplog(): Error {
  return notSupported(
    "A standalone MongoDB server keeps no changes. Restart it with --replSet and run rs.initiate(): one member is enough.",
  );
}

function cutInterval(namespace: string, from: bigint, to: bigint, parallelism: number): PlannedUnit<MongoUnit>[] {
  const stretches = Number((to - from) / (MIN_UNIT_SECONDS * POSITIONS_A_SECOND));
  const count = Math.max(1, Math.min(stretches, parallelism * UNITS_A_SLOT));
  const bound = (i: number): string => `${from + ((to - from) * BigInt(i)) / BigInt(count)}`;
  // The oplog does not tell how much of it belongs to one collection.
  return Array.from({ length: count }, (_, i) => ({
    unit: { v: 2, namespace, changes: [bound(i), bound(i + 1)] },
    bytes: 0,
  }));
}
