import { convertCommand } from "../peers.ts";
import { type Case, type Command, scanCommand, trawlCommand } from "../suite.ts";
import { lineitem } from "./parquet.ts";

const RUNS = 21;
const MAX_EXTRA_MS = 100;
const BARE_NODE: Command = [process.execPath, "-e", ""];

export const cases: Case[] = [
  {
    name: "start/help",
    prepare: async () => ({
      trawl: trawlCommand("--help"),
      peers: [{ name: "bare node", command: BARE_NODE, otherRows: true }],
      runs: RUNS,
      figures: async ([ours, bare]) => [
        { name: "more than bare node", value: 1_000 * (ours.seconds - bare.seconds), unit: " ms", most: MAX_EXTRA_MS },
      ],
    }),
  },
  {
    name: "start/small-scan",
    async prepare() {
      const path = lineitem("zstd", 1_000);
      const peers = [{ name: "pyarrow", command: convertCommand("pyarrow", path, "arrow"), target: 1 }];
      return { trawl: scanCommand(path), peers, runs: RUNS };
    },
  },
];
