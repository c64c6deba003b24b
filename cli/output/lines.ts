import { encodeCsv } from "../../formats/csv/write.ts";
import type { Batch } from "../../shared/columns/column.ts";
import type { Field } from "../../shared/columns/types.ts";
import { counted } from "../report/amounts.ts";
import { warn } from "../terminal.ts";

/** Unless the user asks for verbatim text, it keeps a spreadsheet from running any, and says how often it did. */
export async function* encodeCsvOutput(
  fields: readonly Field[],
  batches: AsyncIterable<Batch>,
  terminalWidth: number | undefined,
  { csvVerbatim }: { csvVerbatim?: boolean },
): AsyncIterable<Uint8Array> {
  let formulas = 0;
  const onFormula = csvVerbatim ? undefined : (): void => void formulas++;
  yield* encodeCsv(fields, batches, { visible: terminalWidth !== undefined, onFormula });
  if (formulas === 0) return;
  const advice = "For a program that needs the exact text, give --csv-verbatim.";
  warn(`${counted(formulas, "cell")} that a spreadsheet would run as a formula got a leading '. ${advice}`);
}
