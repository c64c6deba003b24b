// Installs all that CI needs into .tools/. Each group has an installer or a folder to itself, so they go side by side.
import { fork } from "node:child_process";
import {
  currentNats,
  isFromDebian,
  KUBERNETES_PROGRAMS,
  program,
  python,
  releasedTrawl,
  TEST_PROGRAMS,
} from "./tools.ts";

const GROUPS: Record<string, () => unknown> = {
  debian: () => TEST_PROGRAMS.filter(isFromDebian).map(program),
  conda: () =>
    [...TEST_PROGRAMS.filter((name) => !isFromDebian(name)), "node-24" as const, ...KUBERNETES_PROGRAMS].map(program),
  "python-tests": () => ["tests", "paimon"].map((name) => python(name)),
  "python-clients": () => ["engines", "clients"].map((name) => python(name)),
  go: currentNats,
  released: () => releasedTrawl("9849ff3"),
};

const [, script, group] = process.argv;
if (group !== undefined) GROUPS[group]();
else {
  for (const name of Object.keys(GROUPS)) {
    fork(script, [name]).on("exit", (code) => {
      if (code !== 0) process.exitCode = 1;
    });
  }
}
