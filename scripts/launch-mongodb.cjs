// Copied into dist/: loads the MongoDB driver with its bytecode. Run as a program, it saves that bytecode.
const { existsSync, readFileSync, writeFileSync } = require("node:fs");
const { join } = require("node:path");
const { Script } = require("node:vm");

const filename = join(__dirname, "mongodb.cjs");
const cache = join(__dirname, `mongodb-${process.version}-${process.arch}.bytecode`);
const source = `(function (module, require) {${readFileSync(filename, "utf8")}\n})`;
const script = new Script(source, { filename, cachedData: existsSync(cache) ? readFileSync(cache) : undefined });
script.runInThisContext()(module, require);

if (require.main === module) {
  // V8 compiles a function when it is first called. A client does not connect until it is used.
  new module.exports.MongoClient("mongodb://localhost/?appName=trawl");
  writeFileSync(cache, script.createCachedData());
}
