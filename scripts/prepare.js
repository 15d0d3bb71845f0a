// Builds the package for npm. `npm install -g .` only links a clone, so its dependencies may have to be fetched first.
import { spawnSync } from "node:child_process";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = join(dirname(fileURLToPath(import.meta.url)), "..");
const { npm_execpath: npm, npm_config_global: global, npm_config_location: location } = process.env;
const isMissing = await import("esbuild").then(
  () => false,
  () => true,
);

// The inner npm runs this script again, and then it builds. The options undo those that it inherits from the outer one.
const install = [npm, "ci", "--global=false", "--location=project", "--include=dev", "--prefix", root];
const build = [join(root, "scripts", "build.js"), "--types"];
const isGlobal = global === "true" || location === "global";
const { status } = spawnSync(process.execPath, isMissing && isGlobal ? install : build, {
  cwd: root,
  stdio: "inherit",
});
process.exitCode = status ?? 1;
