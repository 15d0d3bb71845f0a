import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import * as ai from "@earendil-works/pi-ai";
import * as agent from "@earendil-works/pi-coding-agent";
import * as tui from "@earendil-works/pi-tui";

/** Pi maps the imports above to its running copy only in a file that it transpiles, so the bundle is handed them. */
export default function ultra(pi: agent.ExtensionAPI): void {
  const file = fileURLToPath(new URL("../../dist/extension.js", import.meta.url));
  if (!existsSync(file)) throw new Error("Ultra is not built. Run `npm ci` in its folder.");
  // Node loads the bundle itself: once for the process, with no transpiling.
  const bundle: typeof import("./main.ts") = createRequire(import.meta.url)(file);
  bundle.register(pi, { agent, ai, tui });
}
