// Loading the MongoDB driver from its 150 files takes a fifth of a second on each thread. So the command line gets it as
// one file with its bytecode, apart from the bundle, which every command reads.
import { execFileSync } from "node:child_process";
import { copyFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { build, type Plugin } from "esbuild";
import { ROOT } from "./tools.ts";

const LAUNCHER = "launch-mongodb.cjs";

export const useBuiltDriver: Plugin = {
  name: "built-mongodb-driver",
  setup: ({ onResolve }) => onResolve({ filter: /^mongodb$/ }, () => ({ path: `./${LAUNCHER}`, external: true })),
};

/** Gives the paths of the files that went into it. */
export async function buildDriver(dist: string): Promise<string[]> {
  const { peerDependencies } = createRequire(import.meta.url)("mongodb/package.json");
  const { metafile } = await build({
    absWorkingDir: ROOT,
    stdin: { contents: 'module.exports = require("mongodb");', resolveDir: ROOT },
    outfile: join(dist, "mongodb.cjs"),
    bundle: true,
    platform: "node",
    // Such as Kerberos and Snappy, which work once the user has installed them.
    external: Object.keys(peerDependencies),
    supported: { "dynamic-import": false },
    minifyWhitespace: true,
    lineLimit: 200,
    legalComments: "none",
    logLevel: "warning",
    metafile: true,
  });
  copyFileSync(join(ROOT, "scripts", LAUNCHER), join(dist, LAUNCHER));
  execFileSync(process.execPath, [join(dist, LAUNCHER)]);
  return Object.keys(metafile.inputs);
}
