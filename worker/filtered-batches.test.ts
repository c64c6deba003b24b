import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { planScan } from "../connectors/planning.ts";
import { byteSize } from "../shared/columns/column.ts";
import { scalarsOf } from "../shared/columns/values/scalar.ts";
import { START_OF_UNIT } from "../shared/reader/frame.ts";
import { scratchFolder } from "../testing/processes.ts";
import { filteredBatches } from "./filtered-batches.ts";
import { Profiler } from "./profiler.ts";

const MIB = 1024 * 1024;
const { signal } = new AbortController();

test("larger batches are gathered for a reader that wants them, but never around a large value", async () => {
  const file = join(scratchFolder(), "rows.csv");
  const ids = [...Array(3000).keys()];
  writeFileSync(file, ["id,text", ...ids.map((id) => `${id},${"x".repeat(id === 750 ? 14 * MIB : 5000)}`)].join("\n"));
  const options = { "source.split.target-size": "1gb" };
  const request = { sources: [file], options, columns: [], where: "id <> 749", auditLog: false, splits: [] };
  const { spec, units } = await planScan(request, { signal }, 1);
  async function sizesWith(leastBatchBytes) {
    const task = { spec: { ...spec, leastBatchBytes }, unit: units[0].unit, cursor: START_OF_UNIT };
    const [seen, sizes] = [[], []];
    for await (const { batch } of filteredBatches(task, signal, new Profiler())) {
      seen.push(...scalarsOf(batch.columns[0]).map(Number));
      sizes.push(byteSize(batch.columns));
    }
    expect(seen).toEqual(ids.filter((id) => id !== 749));
    return sizes;
  }
  const [usual, larger] = [await sizesWith(undefined), await sizesWith(4 * MIB)];
  expect(Math.max(...larger)).toBe(Math.max(...usual));
  expect(larger.length).toBeLessThan(usual.length);
});
