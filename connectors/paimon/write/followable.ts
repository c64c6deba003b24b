// A follower's table must end up with the source's rows and no others. What would stop it later is refused at its start.
import { invalidRequest } from "../../../shared/runtime/errors.ts";
import { checkChangeKey } from "../../changes.ts";
import type { TargetRequest } from "../../target.ts";
import type { TableSchema } from "../model/schema.ts";
import { listOption, storedChoice } from "../model/stored-options.ts";
import { ignoresDeletes } from "../read/engines/rules.ts";

export function checkFollowable({ primaryKeys, options }: TableSchema, load: TargetRequest, table: string): void {
  checkChangeKey(table, primaryKeys, load);
  if (load.changeKey?.length === 0) return;
  const engine = storedChoice(options, "merge-engine", "deduplicate");
  if (engine !== "deduplicate")
    throw invalidRequest(`${table} has merge-engine=${engine}, so a changed row would not replace the old one.`);
  const [order] = listOption(options, "sequence.field");
  if (order === undefined || !isAmong(order, load.lackedByDeletes ?? []) || ignoresDeletes({ options })) return;
  throw invalidRequest(
    `${table} has sequence.field=${order}, but the source's deletes have no value there, so they would delete nothing. ` +
      "A follower keeps its changes in order by itself: use a table without sequence.field, or one with ignore-delete=true.",
  );
}

/** A partition column has to be in the table's key, and a follower's key cannot be wider than its source's. */
export function checkFollowablePartitions(
  partitionBy: readonly string[],
  { changeKey = [], keyParts }: TargetRequest,
): void {
  const fixed = keyParts === undefined ? changeKey : Object.keys(keyParts);
  const loose = partitionBy.find((name) => !isAmong(name, fixed));
  if (changeKey.length === 0 || loose === undefined) return;
  throw invalidRequest(
    `A follower cannot partition by ${loose}, since updates and deletes find their rows by (${changeKey.join(", ")}) alone. ` +
      "Leave partition-by out, or name a column of that key or one that --sql computes from it.",
  );
}

function isAmong(column: string, names: readonly string[]): boolean {
  return names.some((name) => name.toLowerCase() === column.toLowerCase());
}
