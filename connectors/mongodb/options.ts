import { parseBsonFields } from "../../shared/columns/schema/type-syntax.ts";
import type { Field } from "../../shared/columns/types.ts";
import { invalidRequest } from "../../shared/runtime/errors.ts";
import {
  bytesOption,
  checkOptionNames,
  choiceOption,
  integerOption,
  invalidOption,
  type Options,
} from "../../shared/runtime/options.ts";
import { boundsOption, type ChangeBounds, positionOption } from "./changes/position.ts";
import { checkedMapping } from "./schema/mapping.ts";

const SCHEMA_MODES = ["auto", "explicit", "validator", "document", "sample"] as const;
const MAX_INT32 = 2 ** 31 - 1;
export const CATCH_UP_TIMEOUT_MS = 30_000;

/** The options that stand in for a URI parameter, which wins where both are given. */
const URI_DEFAULTS = {
  "mongodb.read-preference": ["readPreference"],
  "mongodb.read-preference-tags": ["readPreferenceTags"],
  "mongodb.max-staleness-seconds": ["maxStalenessSeconds"],
  "mongodb.connect-timeout-ms": ["connectTimeoutMS", "serverSelectionTimeoutMS"],
  "mongodb.read-timeout-ms": ["socketTimeoutMS"],
};

const NAMES = [
  ...[
    "schema-mode",
    "schema",
    "stored-schema",
    "sample-size",
    "mismatch",
    "snapshot",
    "cluster-time",
    "changes",
    "pushdown",
    "resume",
  ],
  ...["split-size", "batch-size", "query-timeout-ms", "catch-up-timeout-ms", "databases"],
]
  .map((name) => `mongodb.${name}`)
  .concat(Object.keys(URI_DEFAULTS));

export interface MongoOptions {
  readonly schemaMode: (typeof SCHEMA_MODES)[number];
  readonly schema?: Field[];
  readonly sampleSize?: number;
  readonly mismatch: "error" | "null";
  readonly snapshot: "auto" | "on" | "while-kept" | "off";
  readonly clusterTime?: bigint;
  readonly changes?: ChangeBounds;
  readonly pushdown: boolean;
  readonly resume?: "replay" | "spool";
  readonly splitBytes?: number;
  readonly batchSize?: number;
  readonly queryTimeoutMs?: number;
  readonly catchUpTimeoutMs: number;
  readonly databases?: string[];
  readonly uriDefaults: readonly (readonly [string, string])[];
}

export function readOptions(options: Options): MongoOptions {
  checkOptionNames(options, NAMES);
  const count = (name: string, min: number): number | undefined => {
    const value = integerOption(options, name, min);
    if (value !== undefined && value > MAX_INT32) throw invalidOption(name, `${value}`, `at most ${MAX_INT32}`);
    return value;
  };
  count("mongodb.connect-timeout-ms", 1);
  count("mongodb.read-timeout-ms", 0);
  count("mongodb.max-staleness-seconds", 90);
  const snapshot =
    choiceOption(options, "mongodb.snapshot", ["auto", "on", "while-kept", "off", "true", "false"]) ?? "auto";
  const databases = options["mongodb.databases"]?.split(",").map((name) => name.trim());
  const clusterTime = positionOption(options, "mongodb.cluster-time");
  const changes = boundsOption(options, "mongodb.changes");
  if (clusterTime !== undefined && changes !== undefined) {
    throw invalidRequest("Changes are read as of their interval's end. Leave out mongodb.cluster-time.");
  }
  if (clusterTime !== undefined && (snapshot === "off" || snapshot === "false")) {
    throw invalidRequest("Option mongodb.cluster-time names a snapshot. Leave out mongodb.snapshot=off.");
  }
  return {
    clusterTime,
    changes,
    ...readSchemaOptions(options),
    sampleSize: count("mongodb.sample-size", 1),
    mismatch: choiceOption(options, "mongodb.mismatch", ["error", "null"]) ?? "error",
    snapshot: snapshot === "true" ? "on" : snapshot === "false" ? "off" : snapshot,
    pushdown: !["off", "false"].includes(
      choiceOption(options, "mongodb.pushdown", ["on", "off", "true", "false"]) ?? "",
    ),
    resume: choiceOption(options, "mongodb.resume", ["replay", "spool"]),
    splitBytes: bytesOption(options, "mongodb.split-size"),
    batchSize: count("mongodb.batch-size", 1),
    queryTimeoutMs: count("mongodb.query-timeout-ms", 0),
    catchUpTimeoutMs: count("mongodb.catch-up-timeout-ms", 1) ?? CATCH_UP_TIMEOUT_MS,
    databases: databases && [...new Set(databases.filter(Boolean))],
    uriDefaults: Object.entries(URI_DEFAULTS).flatMap(([option, names]) => {
      // Tag sets are tried in turn, so there may be several: "dc:east,use:reports;dc:west;".
      const values = options[option]?.split(";") ?? [];
      return names.flatMap((name) => values.map((value) => [name, value.trim()] as const));
    }),
  };
}

function readSchemaOptions(options: Options): Pick<MongoOptions, "schemaMode" | "schema"> {
  const schemaMode = choiceOption(options, "mongodb.schema-mode", SCHEMA_MODES) ?? "auto";
  const text = options["mongodb.schema"];
  const stored = options["mongodb.stored-schema"];
  if (text === undefined && stored !== undefined)
    return { schemaMode, schema: checkedMapping(parseBsonFields(stored)) };
  if (text === undefined) {
    if (schemaMode !== "explicit") return { schemaMode };
    throw invalidRequest('Schema mode explicit needs a schema, such as -o mongodb.schema="_id OBJECTID, name STRING".');
  }
  if (schemaMode !== "auto" && schemaMode !== "explicit") {
    throw invalidRequest(`Schema mode ${schemaMode} does not use mongodb.schema. Leave out one of the two options.`);
  }
  return { schemaMode, schema: checkedMapping(parseBsonFields(text)) };
}
