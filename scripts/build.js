// Plain JavaScript, and only production dependencies: `pi install` runs this without the others, on whatever Node it finds.
import { execFileSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = join(dirname(fileURLToPath(import.meta.url)), "..");

rmSync(join(root, "dist"), { recursive: true, force: true });

await build({
  absWorkingDir: root,
  entryPoints: Object.fromEntries(
    Object.entries({ cli: "src/cli/main.ts", index: "src/index.ts", extension: "src/extension/main.ts" }).filter(
      ([, file]) => existsSync(join(root, file)),
    ),
  ),
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node22",
  // The `main` of jsonc-parser is UMD, which cannot be bundled.
  mainFields: ["module", "main"],
  external: ["@earendil-works/pi-coding-agent", "@earendil-works/pi-ai", "@earendil-works/pi-tui", "undici"],
  banner: { js: 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);' },
  logLevel: "warning",
});

const tsc = join(root, "node_modules", "typescript", "bin", "tsc");
if (process.argv.includes("--types") && existsSync(tsc)) {
  execFileSync(process.execPath, [tsc, "--project", join(root, "scripts", "tsconfig.types.json")], {
    stdio: "inherit",
  });
}
