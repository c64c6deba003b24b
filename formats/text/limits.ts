/** The longest row, quoted line breaks included. Cutting a CSV file into ranges relies on it. */
export const MAX_ROW_BYTES = 16 * 1024 * 1024;

/** Nested fields count too. */
export const MAX_COLUMNS = 20_000;

/** The start of a file that decides its layout and spellings. */
export const HEAD_BYTES = 1024 * 1024;
