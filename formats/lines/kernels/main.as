// The loops that every cell of CSV and JSON Lines passes, in AssemblyScript. After a change here or in layout.ts, run
// `npm run build:kernels`. index.ts declares these exports for TypeScript.
export { moveOffsets } from "../../kernels/offsets";
export { spellFloats } from "./floats";
export { spellBooleans, spellIntegers } from "./integers";
export { findSuspects, joinCells } from "./join";
export { spellMoments } from "./moments";
