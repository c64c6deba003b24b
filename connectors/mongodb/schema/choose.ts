import { bsonField } from "../../../shared/columns/schema/bson-types.ts";
import type { Field } from "../../../shared/columns/types.ts";
import { bindWhere } from "../../../shared/predicate/bind.ts";
import { hasCode, TrawlError } from "../../../shared/runtime/errors.ts";
import type { MongoOptions } from "../options.ts";
import { hasKey, type Namespace } from "../server/catalog.ts";
import type { Survey } from "../survey.ts";
import { drawSample } from "./draw.ts";
import { type ColumnKind, idColumnOf, kindOf } from "./mapping.ts";
import { restField, sampledFields } from "./sample.ts";
import { NotRepresentable, validatorFields } from "./validator.ts";

const DOCUMENT_FIELDS = [bsonField("document", "JSON", "$ROOT"), bsonField("bson", "BSON", "$ROOT")];
const WAYS_TO_COLUMNS = "For typed columns, infer them with -o mongodb.schema-mode=sample, or give -o mongodb.schema.";
const READ_WHOLE = `Documents are read whole here, as the columns "document" and "bson". ${WAYS_TO_COLUMNS}`;
/** Between two `_id`s of one of these kinds, others are of that kind too, or at least numbers. */
const ID_KINDS: readonly ColumnKind[] = ["objectId", "uuid", "string", "integer", "milliseconds"];

export interface ChosenSchema {
  readonly fields: readonly Field[];
  /** Read only when named. */
  readonly hiddenFields?: readonly Field[];
  readonly warnings: readonly string[];
}

export async function chooseSchema(survey: Survey, options: MongoOptions): Promise<ChosenSchema> {
  const chosen = await schemaOfMode(survey, options);
  if (idColumnOf(chosen.fields) !== undefined) return chosen;
  // A deletion gives nothing but the `_id`.
  if (options.changes !== undefined) return { ...chosen, fields: [await idField(survey), ...chosen.fields] };
  const hidesId = chosen.fields === DOCUMENT_FIELDS && hasKey(survey.namespace);
  return hidesId ? { ...chosen, hiddenFields: [await idField(survey)] } : chosen;
}

/** The validator's columns, if the options take them and it can give them. */
export function declaredFields(namespace: Namespace, { schema, schemaMode }: MongoOptions): Field[] | undefined {
  if (schema !== undefined || (schemaMode !== "auto" && schemaMode !== "validator")) return undefined;
  try {
    return validatorFields(namespace);
  } catch (error) {
    if (error instanceof NotRepresentable) return undefined;
    throw error;
  }
}

async function schemaOfMode(survey: Survey, { schema, schemaMode, sampleSize }: MongoOptions): Promise<ChosenSchema> {
  if (schema !== undefined) return { fields: schema, warnings: [] };
  if (schemaMode === "document") return { fields: DOCUMENT_FIELDS, warnings: [] };
  if (schemaMode === "sample") return { fields: await sampledFields(drawSample(survey, sampleSize)), warnings: [] };
  const { namespace } = survey;
  const name = `${namespace.database}.${namespace.name}`;
  try {
    const declared = validatorFields(namespace);
    return { fields: schemaMode === "auto" ? await withUndeclared(declared, survey) : declared, warnings: [] };
  } catch (error) {
    if (!(error instanceof NotRepresentable)) throw error;
    const because = `because ${error.message}. ${WAYS_TO_COLUMNS}`;
    if (schemaMode === "auto")
      return { fields: DOCUMENT_FIELDS, warnings: [`${name} is read as whole documents, ${because}`] };
    const code =
      namespace.kind === "collection" && namespace.options === undefined ? "ACCESS_DENIED" : "INVALID_REQUEST";
    throw new TrawlError(code, `Schema mode validator gives ${name} no columns, ${because}`);
  }
}

/** Documents may have fields that a validator does not declare, and older ones even where it forbids them. */
async function withUndeclared(declared: readonly Field[], survey: Survey): Promise<Field[]> {
  const names = declared.map(({ name }) => name);
  return [...declared, ...(names.includes("_id") ? [] : [await idField(survey)]), restField(names)];
}

/** The column that suits all `_id`s of a collection. */
export async function idField(survey: Survey): Promise<Field> {
  const id = (await sampledFields(survey.outerIds())).find(({ name }) => name === "_id");
  if (id === undefined) return bsonField("_id", "OBJECTID");
  return ID_KINDS.includes(kindOf(id)) ? id : bsonField("_id", "JSON");
}

export function adviceOnColumns({ fields }: ChosenSchema): string | undefined {
  return fields === DOCUMENT_FIELDS ? READ_WHOLE : undefined;
}

/** Whoever filters whole documents by one of their fields needs to hear more than that there is no such column. */
export function checkFilterHasColumns(where: string | undefined, { fields, hiddenFields = [] }: ChosenSchema): void {
  if (where === undefined || fields !== DOCUMENT_FIELDS) return;
  try {
    bindWhere(where, [...fields, ...hiddenFields]);
  } catch (error) {
    if (!hasCode(error, "UNKNOWN_COLUMN")) throw error;
    // The nearest of two columns is no help.
    const unknown = error.message.replace(/ Did you mean .*/, "");
    throw new TrawlError("UNKNOWN_COLUMN", `${unknown} ${READ_WHOLE}`);
  }
}
