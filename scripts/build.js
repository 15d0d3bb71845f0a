// Plain JavaScript, and only production dependencies: `pi install` runs this without the others, on whatever Node it finds.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = join(dirname(fileURLToPath(import.meta.url)), "..");
const external = ["@earendil-works/pi-coding-agent", "@earendil-works/pi-ai", "@earendil-works/pi-tui", "undici"];

const shared = {
  absWorkingDir: root,
  bundle: true,
  platform: "node",
  target: "node22",
  // The `main` of jsonc-parser is UMD, which cannot be bundled.
  mainFields: ["module", "main"],
  external,
  define: { "process.env.NODE_ENV": '"production"' },
  logLevel: "warning",
};

/** Pi loads the extension at each start, so that is one file. What it imports later shares chunks with the library. */
async function buildModules() {
  const modules = { ...shared, outdir: "dist", format: "esm" };
  const entryPoints = { index: "src/index.ts" };
  const deferImports = {
    name: "defer-imports",
    setup: ({ onResolve }) =>
      onResolve({ filter: /\.ts$/ }, ({ kind, path, resolveDir }) => {
        if (kind !== "dynamic-import") return undefined;
        const name = `extension-${basename(path, ".ts")}`;
        entryPoints[name] = join(resolveDir, path);
        return { path: `./${name}.js`, external: true };
      }),
  };
  await build({ ...modules, entryPoints: { extension: "src/extension/main.ts" }, plugins: [deferImports] });
  await build({
    ...modules,
    entryPoints,
    splitting: true,
    banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  });
}

/** One script, in the form that bin/cached-script.cjs runs: a hash on its first line, and no `import()` of its own. */
async function buildCommandLine() {
  const { outputFiles } = await build({
    ...shared,
    entryPoints: ["src/cli/main.ts"],
    write: false,
    format: "cjs",
    define: { ...shared.define, "import.meta.dirname": "__dirname" },
    minifyWhitespace: true,
    lineLimit: 500,
  });
  const imports = new RegExp(`\\bimport(?=\\(\\s*"(?:${external.join("|")})")`, "g");
  const code = outputFiles[0].text.replace(imports, "importPackage");
  const script = `(function (module, require, __dirname, importPackage) {${code}\n})`;
  writeFileSync(join(root, "dist", "cli.js"), `// ${createHash("sha256").update(script).digest("hex")}\n${script}`);
}

/** Only npm's installs can be imported, and those bring the development dependencies to their build. */
function buildTypes() {
  const tsc = join(root, "node_modules", "typescript", "bin", "tsc");
  const project = join(root, "scripts", "tsconfig.types.json");
  if (existsSync(tsc)) execFileSync(process.execPath, [tsc, "--project", project], { stdio: "inherit" });
}

rmSync(join(root, "dist"), { recursive: true, force: true });
await buildModules();
await buildCommandLine();
if (process.argv.includes("--types")) buildTypes();
