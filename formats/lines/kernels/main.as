// The loops that every cell of CSV and JSON Lines passes, in AssemblyScript. After a change here or in layout.ts, run
// `npm run build:kernels`. index.ts declares these exports for TypeScript.
export { spellFloats } from "./floats";
export { spellBooleans, spellIntegers } from "./integers";
export { findSuspects, joinCells, placeCells } from "./join";
export { spellMoments } from "./moments";
