import { join } from "node:path";
import type { Origin } from "./project/discovery.ts";

/** Right both from this file and from the bundle, as each lies one folder below the package's root. */
export const PACKAGE_ROOT = join(import.meta.dirname, "..");

export function workflowFolders(cwd: string, agentDir: string): Record<Origin, string> {
  return {
    bundled: join(PACKAGE_ROOT, "src", "workflows"),
    global: join(agentDir, "ultra", "workflows"),
    project: join(cwd, ".pi", "ultra", "workflows"),
  };
}
