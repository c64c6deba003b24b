// Copied into dist/: runs one entry of the bundle. Compiling a megabyte on every thread would take longer than a small
// scan does, so the build leaves V8's bytecode beside it. Another release of Node compiles the source.
const { existsSync, readFileSync } = require("node:fs");
const { join } = require("node:path");
const { Script } = require("node:vm");
const { getEnvironmentData, setEnvironmentData } = require("node:worker_threads");

// A query and a Paimon table run more code, and a scan of files should not load that bytecode. Threads inherit the choice.
const CHOICE = "trawl's bytecode";
const command = process.argv.slice(1, 3).includes("sql") ? "sql" : "scan";
const kind =
  getEnvironmentData(CHOICE) ?? (process.argv.some((arg) => arg.includes("paimon:")) ? `${command}-paimon` : command);
setEnvironmentData(CHOICE, kind);

const filename = join(__dirname, "bundle.cjs");
const cache = join(__dirname, `${kind}-${process.version}-${process.arch}.bytecode`);
const source = readFileSync(filename, "latin1");
const script = new Script(source, { filename, cachedData: existsSync(cache) ? readFileSync(cache) : undefined });
const bundle = {};
script.runInThisContext()(bundle, require, filename);

module.exports = { entries: bundle.exports, script, cache };
