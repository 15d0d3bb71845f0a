// Builds the VS Code extension: `node editors/vscode/package.js [FILE.vsix]`.
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createVSIX } from "@vscode/vsce";
import { build } from "esbuild";

const here = import.meta.dirname;
const root = join(here, "..", "..");
const readJson = (file) => JSON.parse(readFileSync(file, "utf8"));
const { version } = readJson(join(root, "package.json"));
const target = resolve(process.argv[2] ?? `ultra-${version}.vsix`);

const stage = mkdtempSync(join(tmpdir(), "ultra-vsix-"));
try {
  // The `main` of jsonc-parser is UMD, which cannot be bundled.
  const shared = { bundle: true, platform: "node", target: "node22", mainFields: ["module", "main"] };
  await build({
    ...shared,
    entryPoints: [join(here, "extension.ts")],
    outfile: join(stage, "dist", "extension.cjs"),
    external: ["vscode"],
  });
  await build({
    ...shared,
    entryPoints: [join(here, "server.ts")],
    outfile: join(stage, "dist", "server.mjs"),
    format: "esm",
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  });
  for (const file of ["README.md", "grammar.json", "language.json"]) cpSync(join(here, file), join(stage, file));
  // The server looks for the bundled workflows where the package keeps them.
  for (const path of ["LICENSE", "src/workflows"]) cpSync(join(root, path), join(stage, path), { recursive: true });
  const manifest = { ...readJson(join(here, "manifest.json")), version };
  writeFileSync(join(stage, "package.json"), JSON.stringify(manifest, null, 2));
  writeFileSync(join(stage, ".vscodeignore"), "");
  await createVSIX({ cwd: stage, packagePath: target, dependencies: false, allowMissingRepository: true });
} finally {
  rmSync(stage, { recursive: true, force: true });
}
