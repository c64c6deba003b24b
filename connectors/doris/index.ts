import { randomUUID } from "node:crypto";
import { hasCode, invalidRequest, notSupported } from "../../shared/runtime/errors.ts";
import { booleanOption, checkOptionNames, integerOption } from "../../shared/runtime/options.ts";
import type { Access } from "../../shared/storage/open-storage.ts";
import { checkChangeKey } from "../changes.ts";
import type { Target } from "../target.ts";
import { addressOf } from "./address.ts";
import { bodyHeaders, SEQUENCE } from "./body/body.ts";
import { DorisClient, NEEDS_SEQUENCE } from "./client.ts";
import { abortUnits, commitUnits } from "./commit/commit.ts";
import { labelsOf } from "./commit/labels.ts";
import { labelsToUse } from "./commit/repeat.ts";
import { mappingOf } from "./mapping.ts";
import { checkBackends } from "./reach.ts";
import { type DorisReceipt, type DorisSpec, isTwoPhase } from "./spec.ts";
import { type DorisTable, describeTable, quoteName } from "./table.ts";
import { writeUnit } from "./write-unit.ts";

const OPTIONS = [
  "password",
  "format",
  "round",
  "sequence-column",
  "sequence-value",
  "benodes",
  "max-loads",
  "check-request-id",
];
/** Doris allows a database 1,000 open transactions, and remembers about 2,000 finished ones. */
const MAX_LOADS = 256;
/** Doris aborts a pre-committed load after an hour by default. A Unique table has none: its rows show at once. */
const KEEPS_MS = 30 * 60_000;
const NOTHING_LOADED = { rows: 0, loads: 0 };

export const dorisTarget: Target<DorisSpec, DorisReceipt> = {
  // A unit's label is made of the whole plan.
  needsWholePlan: true,

  async prepare({ target, job, requestHash, run, planHash, fields, unitCount, changeKey, keyParts }, access) {
    checkOptionNames(access.options, OPTIONS);
    const maxUnits = integerOption(access.options, "max-loads", 1) ?? MAX_LOADS;
    const checksId = booleanOption(access.options, "check-request-id") ?? true;
    const address = addressOf(target, access);
    const client = new DorisClient(address, access);
    const table = await describeTable(client);
    const key = table.columns.filter(({ isKey }) => isKey).map(({ name }) => name);
    if (table.model === "Unique") checkChangeKey(table.name, key, { changeKey, keyParts });
    const mapping = mappingOf(fields, table, access.options);
    const units = Math.min(unitCount, maxUnits);
    const content = [planHash, units, bodyHeaders({ ...mapping, format: "json" }).columns, mapping.order];
    // Each run sends all its rows to a Unique table: what a failed run left there may have been deleted since.
    const ownContent = isTwoPhase({ mapping }) ? content : [content, run];
    const fresh = labelsOf(job, table.name, ownContent, checksId ? requestHash : undefined);
    const spec: DorisSpec = { v: 2, address, mapping, labels: fresh, units };
    const labels = await labelsToUse(client, spec, labelsOf(job, table.name, content));
    if (labels === undefined) return { committed: NOTHING_LOADED };
    // Other loads may be planned on a machine that has no way to the BEs, since their commit needs none.
    if ((checksId || isTwoPhase(spec)) && units > 0) await checkBackends(client);
    if (mapping.order !== undefined && units > 0) await checkSequence(client, table);
    return { spec: { ...spec, labels }, maxUnits, keepsMs: isTwoPhase(spec) ? KEEPS_MS : undefined };
  },

  write: (task, batches, access) => writeUnit(clientOf(task.spec, access), task, batches),

  async commit(spec, receipts, access) {
    const loaded = receipts.filter((receipt): receipt is Required<DorisReceipt> => receipt.spare !== undefined);
    const outcome = loaded.length > 0 ? await commitUnits(clientOf(spec, access), spec, loaded) : "committed";
    if (outcome === "superseded") return NOTHING_LOADED;
    return { model: spec.mapping.model, loads: loaded.length, label: spec.labels.plan };
  },

  abort: (spec, receipts, access) => abortUnits(clientOf(spec, access), spec, receipts),
};

function clientOf({ v, address }: DorisSpec, access: Access): DorisClient {
  if (v > 2) throw notSupported(`This load was planned by a newer trawl (Doris spec ${v}).`);
  return new DorisClient(address, access);
}

/**
 * Checks that Doris will order a table's rows by the sequence that a load sends.
 * A table with the property `function_column.sequence_col` accepts a load's sequence and ignores it. The calls that show
 * properties can need ADMIN_PRIV, so this asks the planner instead: only a table with `sequence_type` refuses a load
 * that has every column and no sequence. The load has no rows.
 */
async function checkSequence(client: DorisClient, table: DorisTable): Promise<void> {
  const columns = table.columns.map(({ name }) => quoteName(name)).join(",");
  const probe = (headers: Record<string, string>): Promise<unknown> =>
    client.loadNothing(`trawl-probe-${randomUUID()}`, headers);
  try {
    await probe({ columns });
  } catch (error) {
    if (hasCode(error, "INVALID_REQUEST") && NEEDS_SEQUENCE.test(error.message)) return;
    throw error;
  }
  // Doris refuses this one, and says so, if the table has no sequence at all.
  await probe({ columns: `${columns},${SEQUENCE}`, "function_column.sequence_col": SEQUENCE });
  const what = `${table.name} has the property function_column.sequence_col, so Doris would order these rows by a column of its own, and could drop updates and deletes`;
  throw invalidRequest(`${what}. Create the table with "function_column.sequence_type" = "BIGINT" instead.`);
}
