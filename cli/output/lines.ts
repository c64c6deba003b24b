import { encodeCsv } from "../../formats/csv/write.ts";
import { encodeJsonLines } from "../../formats/jsonl/write.ts";
import { counted } from "../report/amounts.ts";
import { warn } from "../terminal.ts";
import { type Result, rowsOf } from "./result.ts";

export function encodeJsonLinesOutput(result: Result): AsyncIterable<Uint8Array> {
  result.prefer?.("jsonl");
  return encodeJsonLines(
    result.fields,
    rowsOf(result, (_, { body }) => body),
  );
}

/** Unless the user asks for verbatim text, it keeps a spreadsheet from running any, and says how often it did. */
export async function* encodeCsvOutput(
  result: Result,
  terminalWidth: number | undefined,
  { csvVerbatim }: { csvVerbatim?: boolean },
): AsyncIterable<Uint8Array> {
  const visible = terminalWidth !== undefined;
  if (!visible) result.prefer?.(csvVerbatim ? "csv-verbatim" : "csv");
  let formulas = 0;
  const rows = rowsOf(result, (encoded, { body }) => {
    formulas += encoded.formulas ?? 0;
    return body;
  });
  yield* encodeCsv(result.fields, rows, { visible, onFormula: csvVerbatim ? undefined : () => formulas++ });
  if (formulas === 0) return;
  const advice = "For a program that needs the exact text, give --csv-verbatim.";
  warn(`${counted(formulas, "cell")} that a spreadsheet would run as a formula got a leading '. ${advice}`);
}
