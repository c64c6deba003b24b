// The loops that the usual cells of CSV and JSON Lines pass, in AssemblyScript. After a change here or in layout.ts, run
// `npm run build:kernels`. index.ts declares these exports for TypeScript.
export { copyCells, parseCells } from "./cells";
export { findJsonCells } from "./json-rows";
