import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import nodeTooOld from "../../bin/node-version.cjs";

/** Tests run the bundle that people run, so it is built afresh before them. */
export default function setup() {
  const fault = nodeTooOld();
  if (fault) throw new Error(`${fault} Run \`npm ci\` with install scripts allowed: it brings a Node of its own.`);
  const script = fileURLToPath(new URL("../../scripts/build.js", import.meta.url));
  execFileSync(process.execPath, [script], { stdio: "inherit" });
}
