import { BSON, type Document, UUID } from "mongodb";
import { invalidRequest } from "../../../shared/runtime/errors.ts";
import { type BsonKey, parseKey } from "../bson/key.ts";
import type { CursorRequest } from "../server/raw-cursor.ts";
import { timeOf } from "../server/snapshot.ts";
import type { MongoSpec, MongoUnit } from "../spec.ts";

/** No index has the second field, so the server picks one that suits the filter, and sorts afterwards. */
export const UNINDEXED_ID_ORDER = { _id: 1, "trawl sorts by _id": 1 };

/** The `find` for a unit, or for its part after an `_id`. */
export function requestFor(spec: MongoSpec, unit: MongoUnit, after?: BsonKey, only?: Document): CursorRequest {
  const { database, collection } = spec.uri;
  const isKeyed = spec.resume === "key" || spec.resume === "repeated key";
  const command: Document = { find: collection, ...selectorOf(spec, unit, after, only) };
  if (spec.usesIndex) command.sort = UNINDEXED_ID_ORDER;
  else if (isKeyed) Object.assign(command, { sort: { _id: 1 }, hint: { _id: 1 } });
  if (spec.isOnePass) command.hint = { $natural: 1 };
  if (spec.projection !== undefined) {
    const names = isKeyed || spec.projection.length === 0 ? ["_id", ...spec.projection] : spec.projection;
    command.projection = new Map([["_id", 0], ...names.map((name): [string, number] => [name, 1])]);
  }
  const time = timeOf(spec);
  if (spec.snapshot !== undefined) command.readConcern = { level: "snapshot", atClusterTime: time?.atClusterTime };
  else {
    // Whatever the cluster's default is: level `available` would return the copies that a moved chunk leaves behind, and
    // level `majority` may lag. But a follower must not copy a write that is then rolled back, since no event undoes it.
    const level = spec.outlastsSnapshot ? "majority" : "local";
    command.readConcern = { level, ...(time && { afterClusterTime: time.atClusterTime }) };
  }
  if (spec.uuid !== undefined) command.collectionUUID = new UUID(spec.uuid);
  if (spec.queryTimeoutMs !== undefined) command.maxTimeMS = spec.queryTimeoutMs;
  return { database, collection, command, batchSize: spec.batchSize, clusterTime: time?.clusterTime };
}

function selectorOf({ filter, isSharded }: MongoSpec, unit: MongoUnit, after?: BsonKey, only?: Document): Document {
  const [from, to] = [boundOf(unit.from), boundOf(unit.to)];
  // Bounds on the index itself cost the server least. But they would lose an `_id` of MaxKey from the last range, and
  // they keep a filter from narrowing the scan and a router from choosing shards.
  if (to !== undefined && after === undefined && filter === undefined && !isSharded) {
    return { ...(from && { min: { _id: from.value } }), max: { _id: to.value } };
  }
  const conditions = [
    from && acrossTypes("$gte", from),
    to && acrossTypes("$lt", to),
    after && acrossTypes("$gt", after),
    only,
    decodeFilter(unit.part),
    decodeFilter(unit.misfits),
    unit.misfits === undefined ? decodeFilter(filter) : { $nor: [decodeFilter(filter)] },
  ].filter((condition) => condition !== undefined);
  return conditions.length === 0 ? {} : { filter: { $and: conditions } };
}

function decodeFilter(text: string | undefined): Document | undefined {
  return text === undefined ? undefined : BSON.deserialize(Buffer.from(text, "base64"), { promoteValues: false });
}

function boundOf(text: string | undefined): BsonKey | undefined {
  const key = text === undefined ? undefined : parseKey(Buffer.from(text, "base64"));
  if (text === undefined || key !== undefined) return key;
  throw invalidRequest("A MongoDB work unit has a bound that is no _id.");
}

/** A plain `$gt` matches only values of its operand's type. `$literal` keeps a key from being run as an expression. */
export function acrossTypes(operator: string, { value }: Pick<BsonKey, "value">): Document {
  return { $expr: { [operator]: ["$_id", { $literal: value }] } };
}
