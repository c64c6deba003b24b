// Between the client's types and the job service's messages.
import { CONNECTORS, connectorOf } from "../connectors/registry.ts";
import type { ScanRequest as RequestMessage } from "../proto/generated/trawl/v1/ScanRequest.ts";
import type { Schema__Output } from "../proto/generated/trawl/v1/Schema.ts";
import { decodeSchema } from "../shared/columns/ipc/messages.ts";
import type { Field } from "../shared/columns/types.ts";
import type { ScanRequest, SqlRequest } from "../shared/jobs/request.ts";
import { parameterMessage } from "../shared/jobs/sql-parameters.ts";
import { TrawlError } from "../shared/runtime/errors.ts";

const IPC_PREFIX_BYTES = 8;

export function requestMessage(request: ScanRequest): RequestMessage {
  const { sources, columns, splits, where, shard, sql, changes } = request;
  if (where?.trim() === "")
    throw new TrawlError("INVALID_PREDICATE", "The predicate is empty. Leave it out to read every row.");
  if (sql?.text === "") throw new TrawlError("INVALID_REQUEST", "The query is empty.");
  return {
    ...request,
    ...(sql === undefined ? { sql } : queryMembers(sql)),
    changes: changes && { isLog: changes.isLog, order: changes.order, ...changes.interval },
    sources: [...sources],
    columns: [...columns],
    splits: [...splits],
    shard: shard && `${shard.number}/${shard.count}`,
    options: { ...connectorOf(sources[0] ?? "").clientOptions?.(), ...request.options },
  };
}

function queryMembers({ text, tables, parameters, directory }: SqlRequest): RequestMessage & { sql: string } {
  const named = Object.entries(tables).map(([name, table]) => [name, { ...table, sources: [...table.sources] }]);
  const clientOptions = Object.assign({}, ...[...CONNECTORS.values()].map((connector) => connector.clientOptions?.()));
  return {
    sql: text,
    tables: Object.fromEntries(named),
    parameters: parameters.map(parameterMessage),
    directory,
    clientOptions,
  };
}

export function fieldsOf({ arrow }: Schema__Output): Field[] {
  return decodeSchema(arrow.subarray(IPC_PREFIX_BYTES));
}
