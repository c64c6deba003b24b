// Follows a collection. A position's mark is the collection's UUID and the start of the interval's changes, and its
// schema mark holds the columns, unless the user gives them.
import { formatFields } from "../../../shared/columns/schema/format-type.ts";
import { parseBsonFields } from "../../../shared/columns/schema/type-syntax.ts";
import type { ScanRequest } from "../../../shared/jobs/request.ts";
import { hasCode, invalidRequest, sourceChanged } from "../../../shared/runtime/errors.ts";
import type { Options } from "../../../shared/runtime/options.ts";
import { columnsWith, type Feed, type IntervalEnd, ROW_KIND, type SourceView, START_AFRESH } from "../../changes.ts";
import { idColumnOf, originOf } from "../schema/mapping.ts";
import type { HeadDetails } from "./head.ts";
import { POSITIONS_A_SECOND, partsOf } from "./position.ts";

const [CHANGES, CLUSTER_TIME, SCHEMA, SNAPSHOT, ACCEPT_UUID] = [
  ...["mongodb.changes", "mongodb.cluster-time", "mongodb.schema", "mongodb.snapshot", "accept-uuid"],
];
/** How the documents become rows. A user may change them to get past a document that does not fit. */
const STORED_OPTIONS = [SCHEMA, "mongodb.mismatch"];
/** The position of a collection that does not change is stored this often, so that it stays within the oplog. */
const IDLE_STEP = 10n * POSITIONS_A_SECOND;
const STILL_EMPTY = "The collection is empty. Its first documents will settle the columns, and the copy starts then.";

export function openFeed(request: ScanRequest, view: SourceView): Feed {
  const { [ACCEPT_UUID]: acceptedUuid, ...options } = request.options;
  const fixed = [CHANGES, CLUSTER_TIME].find((name) => name in options);
  if (fixed !== undefined) throw invalidRequest(`--follow sets ${fixed} itself. Leave it out.`);
  if (options[SCHEMA] !== undefined) keyOf(options[SCHEMA]);
  /** No document changed between these two positions, which spares the server a second look at that part of the oplog. */
  let quiet: { readonly from: string; readonly to: bigint } | undefined;

  async function look(from: bigint): Promise<HeadDetails & { position: bigint }> {
    try {
      const [{ name, details }] = await view.list({ ...request, options: { ...options, [CHANGES]: `${from}` } });
      return { ...details, position: BigInt(name) };
    } catch (error) {
      if (from === 0n) throw error;
      if (hasCode(error, "SOURCE_CHANGED")) throw sourceChanged(`${error.message} ${START_AFRESH}`);
      if (!hasCode(error, "NOT_FOUND")) throw error;
      throw sourceChanged(`${error.message} The collection was dropped or renamed. ${START_AFRESH}`);
    }
  }

  async function schemaMarkAfter(last: IntervalEnd, declared: string | undefined): Promise<string | undefined> {
    if (options[SCHEMA] !== undefined) return undefined;
    return last.schemaMark === undefined ? (await look(0n)).schema : withDeclared(last.schemaMark, declared);
  }

  return {
    options: only(options, (name) => STORED_OPTIONS.includes(name)),
    async head(last) {
      if (last === undefined) {
        const { position, uuid = "", schema, warning } = await look(0n);
        const head = { position: `${position}`, timeMs: timeOf(position), idleLagMs: 0 };
        if (schema === undefined) return { ...head, warning: STILL_EMPTY };
        const schemaMark = options[SCHEMA] === undefined ? schema : undefined;
        return { ...head, warning, next: { to: head.position, toMark: uuid, schemaMark } };
      }
      const from = quiet?.from === last.to ? quiet.to : BigInt(last.to);
      const { position: present, uuid = "", firstChange, declared } = await look(from);
      const [lastUuid] = (last.toMark ?? "").split(",");
      if (lastUuid && uuid && uuid !== lastUuid && uuid !== acceptedUuid) throw anotherCollection(uuid);
      // Another router may know less of the present than the last one did.
      const position = present > from ? present : from;
      quiet = { from: last.to, to: firstChange === undefined ? position : BigInt(firstChange) - 1n };
      const head = { position: `${position}`, timeMs: timeOf(position), idleLagMs: 0 };
      const isEmpty = firstChange === undefined;
      if (isEmpty && position - BigInt(last.to) < IDLE_STEP) return head;
      const schemaMark = await schemaMarkAfter(last, declared);
      return { ...head, isEmpty, next: { to: head.position, toMark: `${uuid},${quiet.to}`, schemaMark } };
    },
    changes({ from, to, toMark = "", schemaMark }, stored) {
      const schema = stored[SCHEMA] ?? schemaMark;
      if (schema === undefined) throw invalidRequest(`This follower was started with ${SCHEMA}. Give it again.`);
      const [, start = from] = toMark.split(",");
      const bounds: Options =
        from === undefined
          ? { [CLUSTER_TIME]: to, [SNAPSHOT]: copySnapshot(options[SNAPSHOT]) }
          : { [CHANGES]: `${start},${to}` };
      const others = only(options, (name) => !STORED_OPTIONS.includes(name));
      // Not as `mongodb.schema`, which a catalog may have set, or a schema mode that excludes it.
      const inferred = stored[SCHEMA] === undefined && { "mongodb.stored-schema": schema };
      const scan = {
        ...request,
        options: { ...others, ...stored, ...inferred, ...bounds },
        columns: columnsWith(request, keyOf(schema), ...(from === undefined ? [] : [ROW_KIND])),
      };
      return { scan, order: { value: to }, isPinned: true };
    },
    timeOf: (position) => timeOf(BigInt(position)),
  };
}

/** Whatever a copy reads after its snapshot is gone, the changes that follow it set right. */
function copySnapshot(given: string | undefined): string {
  return given === "on" || given === "true" ? given : "while-kept";
}

function keyOf(schema: string): string {
  const key = idColumnOf(parseBsonFields(schema));
  if (key !== undefined) return key.name;
  throw invalidRequest(`A deletion gives only the document's _id, so ${SCHEMA} needs a column such as "_id OBJECTID".`);
}

/** Adds what a validator has come to declare. Whole documents hold that already. */
function withDeclared(schema: string, declared: string | undefined): string {
  if (declared === undefined) return schema;
  const fields = parseBsonFields(schema);
  if (fields.some((field) => originOf(field) === "$ROOT")) return schema;
  const names = new Set(fields.map(({ name }) => name));
  return formatFields([...fields, ...parseBsonFields(declared).filter(({ name }) => !names.has(name))]);
}

function anotherCollection(uuid: string): Error {
  return sourceChanged(
    `The collection is not the one that was copied: it was dropped, replaced or restored. ${START_AFRESH} ` +
      `If it was only resharded or moved to another shard, add -o ${ACCEPT_UUID}=${uuid}.`,
  );
}

function timeOf(position: bigint): number {
  return partsOf(position).t * 1000;
}

function only(options: Options, keep: (name: string) => boolean): Options {
  return Object.fromEntries(Object.entries(options).filter(([name]) => keep(name)));
}
