// A spreadsheet runs a cell that looks like a formula, quoted or not. A leading apostrophe makes it text.
const [EQUALS, PLUS, MINUS, AT, TAB, RETURN, LINE_FEED, PARENTHESIS, BAR, BANG] = Buffer.from("=+-@\t\r\n(|!");

/** No text that starts with another byte looks like a formula. */
export const FORMULA_STARTS = [EQUALS, PLUS, MINUS, AT, TAB, RETURN, LINE_FEED];

/**
 * Text that starts with a sign counts only if it could call a function, a program or another sheet, so that phone
 * numbers, negative amounts and handles stay as they are.
 */
export function looksLikeFormula(text: Uint8Array, start: number, end: number): boolean {
  let at = start;
  while (at < end && (text[at] === TAB || text[at] === RETURN || text[at] === LINE_FEED)) at++;
  if (at === end) return false;
  const first = text[at];
  if (first !== PLUS && first !== MINUS && first !== AT) return first === EQUALS;
  while (++at < end) if (text[at] === PARENTHESIS || text[at] === BAR || text[at] === BANG) return true;
  return false;
}
