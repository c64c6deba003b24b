import { z } from "zod";
import { objectOfJson } from "../../../formats/json-object.ts";
import { invalidRequest, notSupported } from "../../../shared/runtime/errors.ts";
import { type PaimonUnit, READ_MODES } from "../model/unit.ts";

const count = z.int().nonnegative();
const long = z.string().regex(/^-?\d{1,19}$/);

const file = z.strictObject({
  uri: z.string(),
  size: count,
  rowCount: count,
  level: count,
  schemaId: count,
  minSequence: long,
  maxSequence: long,
  minKey: z.base64().optional(),
  maxKey: z.base64().optional(),
  firstRowId: long.optional(),
  writeColumns: z.array(z.string()).optional(),
  deletionVector: z
    .strictObject({ uri: z.string(), offset: count, length: count, cardinality: count.optional() })
    .optional(),
  indexUri: z.string().optional(),
  snapshotId: count.optional(),
});

/** Strict, because a member that is ignored here may be one that changes the rows. */
const unfiltered = z.strictObject({
  v: z.literal(1),
  mode: z.enum(READ_MODES),
  branch: z.string().min(1),
  snapshotId: count,
  schemaId: count,
  partition: z.record(z.string(), z.string().nullable()),
  bucket: z.int(),
  files: z.array(file),
  before: z.array(file).optional(),
  keyRange: z.strictObject({ from: z.base64().optional(), to: z.base64().optional() }).optional(),
  rowRange: z.strictObject({ start: count, end: count }).optional(),
});

const withText = unfiltered.extend({ v: z.literal(2), where: z.string() });
const withHash = unfiltered.extend({ v: z.literal(2), whereSha256: z.string().regex(/^[\da-f]{64}$/) });

/** One line that `trawl plan` printed. */
export function parsePlanLine(line: string, origin: string): PaimonUnit {
  const json = objectOfJson(line);
  if (json === undefined)
    throw invalidRequest(`${origin} is cut, or is not one JSON object. Give each unit on one line.`);
  if (typeof json.v === "number" && json.v !== 1 && json.v !== 2) {
    throw notSupported(`${origin} is a unit of version ${json.v}; this trawl reads versions 1 and 2.`);
  }
  const unit: z.ZodType<PaimonUnit> = json.v !== 2 ? unfiltered : "whereSha256" in json ? withHash : withText;
  const parsed = unit.safeParse(json);
  if (parsed.success) return parsed.data;
  const [{ path, message }] = parsed.error.issues;
  const where = path.length === 0 ? "" : `${path.join(".")}: `;
  throw invalidRequest(`${origin} is not a Paimon unit of trawl plan (${where}${message}).`);
}
