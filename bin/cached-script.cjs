const { accessSync, constants, readFileSync, renameSync, writeFileSync } = require("node:fs");
const { dirname, join } = require("node:path");
const { Script } = require("node:vm");

/**
 * Runs a built script with V8's compiled code kept beside it, once for each `use`. Node's own compile cache is taken
 * before a module runs, so it lacks the functions that are compiled on their first call, and those are most of a check.
 */
module.exports = function loadCachedScript(filename, use) {
  const source = readFileSync(filename, "utf8");
  // V8 compares only the source's length, so the name holds the start of the hash on its first line.
  const cache = join(dirname(filename), `${use}-${source.slice(3, 19)}-${process.version}-${process.arch}.cache`);
  const cachedData = optionally(() => readFileSync(cache));
  const script = new Script(source, { filename, cachedData });
  if (!cachedData || script.cachedDataRejected) {
    process.once("exit", (status) => status < 2 && optionally(() => save(script, cache)));
  }
  const loaded = { exports: {} };
  script.runInThisContext()(loaded, require, dirname(filename), (name) => import(name));
  return loaded.exports;
};

function save(script, cache) {
  accessSync(dirname(cache), constants.W_OK);
  const draft = `${cache}.${process.pid}`;
  writeFileSync(draft, script.createCachedData());
  renameSync(draft, cache);
}

/** The cache only saves time, so a folder that cannot be written is no fault. */
function optionally(work) {
  try {
    return work();
  } catch (_error) {
    return undefined;
  }
}
