import { expect, test } from "vitest";
import { scratchFolder } from "../../testing/processes.ts";
import { followInto } from "./follow-into.ts";
import { openStateFolder } from "./state-folder.ts";

test("a warning that every interval's load gives is told once", async () => {
  const stop = new AbortController();
  let loads = 0;
  const engine = {
    list: async () => [
      { kind: "checkpoint", name: `${10 + loads}` },
      { kind: "schema", name: "1" },
    ],
    async load(_, { onWarning }) {
      onWarning("Mind this.");
      if (++loads === 3) stop.abort();
      return { rows: 1 };
    },
  };
  const scan = { sources: ["ticdc:/f/d/t"], options: {}, columns: [], splits: [] };
  const warnings = [];
  const following = {
    openState: () => openStateFolder(scratchFolder(), {}, {}, stop.signal),
    pollMs: 0,
    signal: stop.signal,
    onReport: async () => {},
    onWarning: (warning) => warnings.push(warning),
  };
  await followInto({ scan, target: "doris://u@fe/d.t", targetOptions: {} }, engine, following).catch((error) => {
    if (!stop.signal.aborted) throw error;
  });
  expect([loads, warnings]).toEqual([3, ["Mind this."]]);
});
