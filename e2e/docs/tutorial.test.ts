// Follows the tutorial from top to bottom, and compares what it prints with what the page shows.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scratchFolder } from "../../testing/processes.ts";
import { startLocalCluster } from "../support/local-cluster.ts";
import { userShell } from "../support/user-shell.ts";
import { readPage } from "./pages.ts";

function linesOf(path) {
  return readFileSync(path, "utf8").trimEnd().split("\n").slice(1);
}

test("the tutorial works as it is written, and its killed worker costs no row", async () => {
  const cluster = await startLocalCluster();
  onTestFinished(() => cluster.stop("SIGTERM"));
  const [victim] = cluster.logged("ready")[0].pids.workers;
  const folder = scratchFolder();
  const shell = userShell(folder);

  let printed = "";
  for (const { language, text } of readPage("docs/tutorial.md").blocks) {
    if (language === "text") expect(printed).toBe(text);
    else if (text !== "trawl cluster\n") {
      const script = text.replaceAll("127.0.0.1:7070", cluster.address).replace("PID", victim);
      const { status, stdout, stderr } = await shell(script);
      expect(status, `${script}\n${stderr}`).toBe(0);
      printed = stdout.toString();
    }
  }

  await cluster.until("it reports the kill", () => cluster.output.includes("Worker 1 was ended by SIGKILL."));
  expect(printed).toMatch(/^ID .*\n\w+ +succeeded .*sales\n\w+ +succeeded .*sales -> .*archive\n$/);
  const sales = [1, 2, 3, 4].flatMap((month) =>
    linesOf(join(folder, `sales/month=${month}/sales.csv`)).map((line) => `${line},${month}`),
  );
  const copied = linesOf(join(folder, "copy.csv")).sort();
  expect(copied.length).toBe(sales.length);
  expect(sales.find((line, i) => line !== copied[i])).toBeUndefined();
});
