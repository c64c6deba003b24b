// A ScanRequest as it arrives: in protobuf, or in its JSON form as a Flight command.

import { z } from "zod";
import { MAX_ORDER } from "../../connectors/changes.ts";
import type { ScanRequest__Output } from "../../proto/generated/trawl/v1/ScanRequest.ts";
import { type ChangeRules, parseShard, type SqlRequest } from "../../shared/jobs/request.ts";
import { parameterMessage, parameterOf, parametersFrom } from "../../shared/jobs/sql-parameters.ts";
import { invalidRequest } from "../../shared/runtime/errors.ts";
import { didYouMean } from "../../shared/runtime/nearest.ts";
import { MAX_PATIENCE_MS } from "../../shared/runtime/patience.ts";
import type { Caller } from "../../shared/server/caller.ts";
import type { Submission } from "../planning/new-job.ts";

type RequestMessage = Omit<ScanRequest__Output, "_limit" | "_seed" | "_patienceMs">;

const count = z.union([z.number(), z.string().regex(/^\d+$/).transform(Number)]).pipe(z.number().int().nonnegative());

const OPTIONS = z.record(z.string(), z.union([z.string(), z.int(), z.boolean()]).transform(String)).default({});
const TABLE = z.preprocess(
  (table) => (typeof table === "string" ? { source: table } : table),
  z.strictObject({ source: z.string().default(""), sources: z.array(z.string()).default([]), options: OPTIONS }),
);
/** JSON.parse rounds a larger integer without a word. */
const PLAIN_VALUE = z.union([
  z.null(),
  z.string(),
  z.boolean(),
  z
    .number()
    .refine(
      (value) => Math.abs(value) <= Number.MAX_SAFE_INTEGER,
      'write a number this large as {"type": "BIGINT", "value": "..."}',
    ),
]);
const PARAMETER = z.union([PLAIN_VALUE, z.strictObject({ type: z.string(), value: PLAIN_VALUE })]);

const COMMAND = z.object({
  source: z.string().default(""),
  sources: z.array(z.string()).default([]),
  options: OPTIONS,
  columns: z.array(z.string()).default([]),
  where: z.string().default(""),
  limit: count.optional(),
  streams: count.default(0),
  via: z.string().default(""),
  auditLog: z.boolean().default(false),
  splits: z.array(z.string().transform((text) => Buffer.from(text, "base64"))).default([]),
  requestId: z.string().default(""),
  readOnce: z.boolean().default(false),
  seed: count.optional(),
  shard: z.string().default(""),
  followsPlan: z.boolean().default(false),
  sql: z.string().default(""),
  tables: z.record(z.string(), TABLE).default({}),
  parameters: z.union([z.array(PARAMETER), z.record(z.string(), PARAMETER)]).default([]),
  directory: z.string().default(""),
  clientOptions: OPTIONS,
  patienceMs: count.optional(),
});

export function parseCommand(bytes: Uint8Array): RequestMessage {
  let json: object;
  try {
    json = z.record(z.string(), z.unknown()).parse(JSON.parse(new TextDecoder().decode(bytes)));
  } catch {
    throw invalidRequest(
      'The Flight descriptor must be a command that holds a JSON object, such as {"source": "paimon:/wh/db.db/t"}.',
    );
  }
  // As in proto3's JSON, a name may be in snake case, and null means the default.
  const entries = Object.entries(json)
    .filter(([, value]) => value !== null)
    .map(([name, value]) => [name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase()), value]);
  const known = Object.keys(COMMAND.shape);
  const unknown = entries.find(([name]) => !known.includes(name))?.[0];
  if (unknown !== undefined)
    throw invalidRequest(`The command has an unknown field "${unknown}".${didYouMean(unknown, known)}`);
  const { data, error } = COMMAND.safeParse(Object.fromEntries(entries));
  if (data !== undefined)
    return { ...data, changes: null, parameters: parametersFrom(data.parameters).map(parameterMessage) };
  throw invalidRequest(`The command's field ${error.issues[0].path.join(".")} is wrong: ${error.issues[0].message}.`);
}

export function submissionOf(message: RequestMessage, { user }: Caller): Submission & { readonly direct: boolean } {
  const { options, columns, where, limit, auditLog, splits, streams, requestId, readOnce } = message;
  const via = message.via.toLowerCase();
  if (!["", "auto", "direct", "relay"].includes(via))
    throw invalidRequest(`"via" must be auto, direct or relay, not "${message.via}".`);
  const request = {
    sources: sourcesOf(message),
    options,
    columns,
    where: where === "" ? undefined : where,
    limit,
    auditLog,
    splits,
    seed: message.seed,
    patienceMs: message.patienceMs,
    shard: message.shard === "" ? undefined : parseShard(message.shard),
    sql: sqlOf(message),
    changes: changeRulesOf(message),
    user,
  };
  if (!Number.isSafeInteger(request.seed ?? 0)) throw invalidRequest('"seed" must be below 2^53.');
  if ((request.patienceMs ?? 0) > MAX_PATIENCE_MS) throw invalidRequest("The patience can be at most 30 days.");
  const direct = via === "direct";
  // A worker cannot plan, so it cannot serve a plan that grows only as it is read.
  const wholePlan = (readOnce && !message.followsPlan) || (direct && (limit ?? request.sql) !== undefined);
  return { request, streams: streams || 1, requestId: requestId || undefined, readOnce, wholePlan, direct };
}

function changeRulesOf({ changes }: RequestMessage): ChangeRules | undefined {
  if (changes === null) return undefined;
  const { isLog, order, follower, number } = changes;
  if (!/^\d{0,19}$/.test(order) || BigInt(order) > MAX_ORDER || !/^[\w-]{0,64}$/.test(follower))
    throw invalidRequest('"changes" has an order or a follower that no follower would send.');
  return { isLog, order: order || undefined, interval: follower === "" ? undefined : { follower, number } };
}

function sourcesOf({ source, sources }: Pick<RequestMessage, "source" | "sources">): string[] {
  return source === "" ? sources : [source, ...sources];
}

function sqlOf({ sql: text, tables, parameters, directory, clientOptions }: RequestMessage): SqlRequest | undefined {
  const named = Object.entries(tables).map(([name, table]) => [
    name,
    { sources: sourcesOf(table), options: table.options },
  ]);
  if (text !== "") {
    return {
      text,
      tables: Object.fromEntries(named),
      parameters: parameters.map(parameterOf),
      directory: directory || undefined,
      clientOptions,
    };
  }
  if (named.length + parameters.length > 0) throw invalidRequest('"tables" and "parameters" need a query in "sql".');
  return undefined;
}
