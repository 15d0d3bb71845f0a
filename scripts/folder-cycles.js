// Fails when folders of the source import each other, directly or through others. Biome finds cycles only among files.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const IMPORT = /(?:from |import\()"(\.[^"]*)"/g;

/** For each folder, the folders that it imports, with one import as the example. */
const imports = new Map();
for (const root of ["grammar", "ir", "runtime", "src"]) {
  for (const name of readdirSync(root, { recursive: true }).filter((name) => name.endsWith(".ts"))) {
    const file = join(root, name);
    const targets = imports.get(dirname(file)) ?? new Map();
    imports.set(dirname(file), targets);
    for (const [, path] of readFileSync(file, "utf8").matchAll(IMPORT)) {
      const target = join(dirname(file), path);
      if (dirname(target) !== dirname(file)) targets.set(dirname(target), `${file} imports ${target}`);
    }
  }
}

const visited = new Set();
function visit(folder, path) {
  const start = path.findIndex((step) => step.folder === folder);
  if (start >= 0) {
    console.error(["Folders import each other:", ...path.slice(start).map(({ example }) => example)].join("\n  "));
    process.exitCode = 1;
  }
  if (visited.has(folder)) return;
  visited.add(folder);
  for (const [target, example] of imports.get(folder) ?? []) visit(target, [...path, { folder, example }]);
}
for (const folder of imports.keys()) visit(folder, []);
