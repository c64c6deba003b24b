// The loops that JavaScript cannot run fast enough, in AssemblyScript. After a change here or in layout.ts, run
// `npm run build:kernels`. index.ts declares these exports for TypeScript.
export { findCsvCells } from "./csv-rows";
export { packFlags, sumFlags } from "./flags";
export { readOrcDecimals } from "./orc-decimals";
export { narrowTo32, readOrcRuns } from "./orc-runs";
export { anyLevelAbove, countRows, findSlots, flagSlots } from "./parquet-levels";
export { readByteRuns, readWordRuns } from "./parquet-runs";
export { integersAscend, leadingBytes, mergeEntries, rankIntegers, splitEntries } from "./sorted-runs";
export { gather, gatherBytes, highest, magnitudeBits, placeStrings, readByteArrays, widenTo128 } from "./values";
