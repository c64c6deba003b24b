// A client's settings. They travel with every call, in a cookie or in headers, so that any coordinator can serve it.
import { Metadata, type ServerWritableStream } from "@grpc/grpc-js";
import type { Action__Output } from "../../../proto/generated/arrow/flight/protocol/Action.ts";
import type { Result } from "../../../proto/generated/arrow/flight/protocol/Result.ts";
import { toStatus } from "../../../shared/grpc/errors.ts";
import { flightProto } from "../../../shared/grpc/protos.ts";
import { callerOf } from "../../../shared/grpc/server.ts";
import { MAX_STREAMS } from "../../../shared/jobs/request.ts";
import { invalidRequest } from "../../../shared/runtime/errors.ts";
import type { Caller } from "../../../shared/server/caller.ts";
import { findCatalog, type NameDefaults } from "../../planning/catalog-tables.ts";
import type { Catalogs } from "../../planning/catalogs.ts";
import type { Planner } from "../../planning/planner.ts";
import { decode } from "./messages.ts";

const COOKIE = "arrow_flight_session_id";
const OPTIONS = ["catalog", "schema", "streams"];
/** Clients refuse headers beyond 8 KB. */
const MAX_VALUE_LENGTH = 255;

export const SESSION_ACTIONS = [
  { type: "SetSessionOptions", description: `Sets any of ${OPTIONS.join(", ")}, in a cookie.` },
  { type: "GetSessionOptions", description: "Gives the session's options." },
  { type: "CloseSession", description: "Removes the session's cookie." },
];

export interface Session {
  readonly caller: Caller;
  readonly defaults: NameDefaults;
  /** How many endpoints a result should have. */
  readonly streams: number;
  /** Java's drivers misread some types; see jdbc-types.ts. */
  readonly isJava: boolean;
}

export function sessionOf(headers: Metadata): Session {
  const { catalog, schema, streams = "1" } = Object.fromEntries(optionsOf(headers));
  if (!isStreamCount(streams)) throw invalidRequest(`trawl-streams must be a number from 1 to ${MAX_STREAMS}.`);
  const isJava = /grpc-java|JDBC/.test(headers.get("user-agent").join(" "));
  return { caller: callerOf(headers), defaults: { catalog, schema }, streams: Number(streams), isJava };
}

/** It answers by itself, since the cookie must be in the reply's headers. */
export function sessionAction(planner: Planner, call: ServerWritableStream<Action__Output, Result>): void {
  try {
    const options = optionsOf(call.metadata);
    const body = act(call.request, options, planner.catalogsOf(callerOf(call.metadata).user));
    const headers = new Metadata();
    headers.set("set-cookie", `${COOKIE}=${Buffer.from(`?${options}`).toString("base64url")}`);
    call.sendMetadata(headers);
    call.write({ body });
    call.end();
  } catch (error) {
    call.emit("error", toStatus(error));
  }
}

/** An option that was set in the session goes before its header. */
function optionsOf(headers: Metadata): URLSearchParams {
  const cookie = new RegExp(`(?:^|; *)${COOKIE}="?([\\w-]*)`).exec(headers.get("cookie").join(";"))?.[1] ?? "";
  const options = new URLSearchParams(Buffer.from(cookie, "base64url").toString());
  for (const name of OPTIONS) {
    const [value] = headers.get(`trawl-${name}`);
    if (value !== undefined && !options.has(name)) options.set(name, value.toString());
  }
  return options;
}

/** Changes `options`, and gives the reply. */
function act({ type, body }: Action__Output, options: URLSearchParams, catalogs: Catalogs): Buffer {
  if (type === "GetSessionOptions") {
    const values = [...options].map(([name, stringValue]) => [name, { stringValue }]);
    return flightProto.GetSessionOptionsResult.serialize({ sessionOptions: Object.fromEntries(values) });
  }
  if (type === "CloseSession") {
    for (const name of OPTIONS) options.delete(name);
    return flightProto.CloseSessionResult.serialize({ status: "CLOSED" });
  }
  const errors = Object.entries(decode(flightProto.SetSessionOptionsRequest, body).sessionOptions).flatMap(
    ([name, given]) => {
      const value = String(given.optionValue === undefined ? "" : given[given.optionValue]);
      if (!OPTIONS.includes(name)) return [[name, { value: "INVALID_NAME" }]];
      if (value === "") options.delete(name);
      else if (isValid(name, value, catalogs)) options.set(name, value);
      else return [[name, { value: "INVALID_VALUE" }]];
      return [];
    },
  );
  return flightProto.SetSessionOptionsResult.serialize({ errors: Object.fromEntries(errors) });
}

function isValid(option: string, value: string, catalogs: Catalogs): boolean {
  if (option === "catalog") return findCatalog(catalogs, value) !== undefined;
  return option === "streams" ? isStreamCount(value) : value.length <= MAX_VALUE_LENGTH;
}

function isStreamCount(text: string): boolean {
  return /^[1-9]\d*$/.test(text) && Number(text) <= MAX_STREAMS;
}
