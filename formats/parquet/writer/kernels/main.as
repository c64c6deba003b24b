// The loops that every written value passes, in AssemblyScript. After a change here, run `npm run build:kernels`. index.ts
// declares these exports for TypeScript. They may read and write a few vectors beyond their data.
export { moveOffsets } from "../../../kernels/offsets";
export { numberValues } from "./dictionary";
export { findExtremes } from "./extremes";
export { narrowDecimals, prefixLengths } from "./plain";
export { writeRuns } from "./runs";
