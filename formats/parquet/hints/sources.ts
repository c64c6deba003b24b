import type { TimeUnit } from "../../../shared/columns/types.ts";
import { asObject, objectOfJson } from "../../json-object.ts";
import { type KeyValues, withSparkType } from "../../writer-metadata.ts";
import { ARROW_SCHEMA, arrowHint } from "./arrow-schema.ts";
import { GEOPARQUET, parseGeoParquet } from "./geoparquet.ts";
import { arrowZone, type Hint } from "./hint.ts";

export const TIMEDELTA_UNIT = "parquet.timedelta-unit";

/** The hint whose children are the file's columns. It throws a RangeError if the embedded Arrow schema is damaged. */
export function hintOf(metadata: KeyValues, createdBy: string, timedeltaUnit?: TimeUnit): Hint | undefined {
  const arrowSchema = metadata.get(ARROW_SCHEMA);
  const root = arrowSchema ? arrowHint(arrowSchema, createdBy.startsWith("trawl ")) : jsonHint(metadata, timedeltaUnit);
  const geo = metadata.get(GEOPARQUET);
  if (geo === undefined) return root;
  const withGeo = parseGeoParquet(geo);
  return columnHints((parent, index, name) => {
    const hint = root?.child(parent, index, name);
    return {
      ...hint,
      refine: (stored) => withGeo(name, hint?.refine(stored) ?? stored),
      child: (...place) => hint?.child(...place),
    };
  });
}

function columnHints(child: Hint["child"]): Hint {
  return { refine: (stored) => stored, child };
}

/** Most of these schemas add nothing to Parquet's types, which a search tells faster than parsing does. */
function jsonHint(metadata: KeyValues, timedeltaUnit?: TimeUnit): Hint | undefined {
  const spark = metadata.get("org.apache.spark.sql.parquet.row.metadata");
  if (spark !== undefined && /"interval |"variant"/.test(spark)) return sparkHint(objectOfJson(spark));
  const pandas = metadata.get("pandas");
  return pandas && /timedelta|datetimetz/.test(pandas)
    ? pandasHint(objectOfJson(pandas)?.columns, timedeltaUnit)
    : undefined;
}

/** For a type in Spark's JSON. */
function sparkHint(json: unknown): Hint {
  const { fields, elementType, keyType, valueType } = asObject(json) ?? {};
  return {
    refine(stored) {
      // Spark 4.0 does not yet write Parquet's annotation.
      if (json === "variant" && stored.kind === "struct") return { ...stored, annotation: "variant" };
      return typeof json === "string" && json.startsWith("interval ") ? withSparkType(stored, json) : stored;
    },
    child(parent, index, name) {
      if (parent.kind === "list") return sparkHint(elementType);
      if (parent.kind === "map") return columnHints((_, part) => sparkHint(part === 0 ? keyType : valueType));
      const field = Array.isArray(fields) ? asObject(fields[index]) : undefined;
      return field?.name === name ? sparkHint(field.type) : undefined;
    },
  };
}

/** fastparquet embeds no Arrow schema, and stores a timedelta as a TIME that it calls microseconds whether or not it has converted the values. */
function pandasHint(columns: unknown, unit?: TimeUnit): Hint {
  const described = Array.isArray(columns) ? columns.map(asObject) : [];
  const byName = new Map(described.map((column) => [column?.field_name ?? column?.name, column]));
  return columnHints((_parent, _index, name) => {
    const { pandas_type, metadata } = byName.get(name) ?? {};
    const zone = asObject(metadata)?.timezone;
    const isTimedelta = typeof pandas_type === "string" && pandas_type.startsWith("timedelta");
    const advice = `state it with -o ${TIMEDELTA_UNIT}=us, and check a value that you know`;
    return {
      unknown:
        isTimedelta && !unit
          ? `a timedelta that fastparquet stored as TIME in an uncertain unit (${advice})`
          : undefined,
      refine(stored) {
        if (isTimedelta && unit && stored.kind === "time" && stored.unit !== "ms") return { kind: "duration", unit };
        const isInstant = stored.kind === "timestamp" && stored.zone !== undefined;
        return isInstant && typeof zone === "string" ? { ...stored, zone: arrowZone(zone) } : stored;
      },
      child: () => undefined,
    };
  });
}
