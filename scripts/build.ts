// Bundles the command line, the library and the thread entries into dist/.
import { execFileSync } from "node:child_process";
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type BuildOptions, build } from "esbuild";
import { buildDriver, useBuiltDriver } from "./build-mongodb-driver.ts";
import { fileDescriptors } from "./descriptors.ts";
import { sqlFunctions } from "./sql-functions.ts";
import { ROOT } from "./tools.ts";

// Small or partly used packages that every scan loads: resolving their many files would double the start-up time.
const INLINED = ["commander", "fastest-levenshtein", "apache-arrow"];

const ENTRIES = {
  trawl: "cli/main.ts",
  planner: "coordinator/planning/planner-entry.ts",
  thread: "worker/thread-entry.ts",
  helper: "worker/final/helper-entry.ts",
};
const SAMPLE = "examples/orders";
const SAMPLE_QUERY = "SELECT customer, count(*), sum(amount) FROM t WHERE order_id > 0 GROUP BY 1 ORDER BY 3 LIMIT 5";
const DIST = join(ROOT, "dist");

const manifest = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
const packages = Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies });

rmSync(DIST, { recursive: true, force: true });
const COMMON: BuildOptions = {
  absWorkingDir: ROOT,
  bundle: true,
  platform: "node",
  target: "node20.19",
  external: packages.filter((name) => !INLINED.includes(name)),
  plugins: [
    {
      // The batches that users get must be instances of their own copy's classes. Only deep imports are inlined.
      name: "whole-apache-arrow",
      setup: ({ onResolve }) => onResolve({ filter: /^apache-arrow$/ }, () => ({ external: true })),
    },
  ],
  logLevel: "warning",
};

await build({
  ...COMMON,
  entryPoints: { index: "client/index.ts" },
  outdir: "dist",
  splitting: true,
  format: "esm",
  // Inlined CommonJS packages call require() for Node's own modules.
  banner: {
    js: 'import { createRequire as __require_ } from "node:module"; const require = __require_(import.meta.url);',
  },
});

// One CommonJS file, in which a module still runs only when it is first imported. See launch.cjs.
const exported = Object.entries(ENTRIES).map(([name, path]) => `export const ${name} = () => import("./${path}");`);
const { metafile } = await build({
  ...COMMON,
  stdin: { contents: exported.join("\n"), resolveDir: ROOT },
  plugins: [...(COMMON.plugins ?? []), useBuiltDriver],
  outfile: "dist/bundle.cjs",
  format: "cjs",
  supported: { "dynamic-import": false },
  define: { "import.meta.url": "__filename" },
  banner: { js: '(function (module, require, __filename) {"use strict";' },
  footer: { js: "})" },
  minifyWhitespace: true,
  lineLimit: 200,
  legalComments: "none",
  metafile: true,
});
// esbuild leaves the other characters of regular expressions as they are, and one of them would double the text in memory.
const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
const bundle = join(DIST, "bundle.cjs");
writeFileSync(bundle, readFileSync(bundle, "utf8").replace(/[\u0080-\uffff]/g, escaped));
copyFileSync(join(ROOT, "scripts/launch.cjs"), join(DIST, "launch.cjs"));
for (const name of Object.keys(ENTRIES)) {
  const launcher = `#!/usr/bin/env node\nrequire("./launch.cjs").entries.${name}();\n`;
  writeFileSync(join(DIST, `${name}.cjs`), launcher, { mode: 0o755 });
}

// A file of its own: an engine's process needs little of the bundle, and nothing else may load DuckDB.
await build({ ...COMMON, entryPoints: ["query/engine/child/main.ts"], outfile: "dist/engine.cjs", format: "cjs" });
writeFileSync(join(DIST, "sql-functions.json"), JSON.stringify(await sqlFunctions()));

// V8 compiles a function when it is first called, so the bytecode is saved after each kind of work that launch.cjs knows.
const sample = readdirSync(join(ROOT, SAMPLE), { recursive: true, encoding: "utf8" }).find((name) =>
  name.endsWith(".parquet"),
);
const runAndSave = `
  const { entries, script, cache } = require("./dist/launch.cjs");
  process.on("exit", () => require("node:fs").writeFileSync(cache, script.createCachedData()));
  entries.trawl();`;
const samples = [`${SAMPLE}/${sample}`, `paimon:${SAMPLE}`].flatMap((source) => [
  ["scan", source],
  ["sql", SAMPLE_QUERY, "--table", `t=${source}`],
]);
for (const args of samples) {
  execFileSync(process.execPath, ["-e", runAndSave, ...args, "--format", "arrow"], { cwd: ROOT });
}

await build({
  absWorkingDir: ROOT,
  entryPoints: ["index.html", "main.ts", "style.css", "icon.svg"].map((file) => `coordinator/dashboard/page/${file}`),
  outdir: "dist/dashboard",
  bundle: true,
  format: "esm",
  loader: { ".html": "copy", ".svg": "copy" },
  logLevel: "warning",
});

const inputs = [...Object.keys(metafile.inputs), ...(await buildDriver(DIST))];
const inlined = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
const licences = [...inlined].flatMap((folder) =>
  readdirSync(join(ROOT, folder))
    .filter((file) => /^(licen[cs]e|notice)/i.test(file))
    .map((file) => `${folder.split("node_modules/").pop()}\n\n${readFileSync(join(ROOT, folder, file), "utf8")}`),
);
writeFileSync(join(DIST, "LICENSES.txt"), licences.join("\n\n"));
writeFileSync(join(DIST, "descriptors.json"), JSON.stringify(fileDescriptors()));
