import { join } from "node:path";
import type { Origin } from "./discovery.ts";

/** This code runs from `src/project` in the tests, and otherwise from a bundle one folder below the root. */
export const PACKAGE_ROOT = import.meta.dirname.replace(/[\\/](?:src[\\/]project|[^\\/]+)$/, "");

export function workflowFolders(cwd: string, agentDir: string): Record<Origin, string> {
  return {
    bundled: join(PACKAGE_ROOT, "src", "workflows"),
    global: join(agentDir, "ultra", "workflows"),
    project: join(cwd, ".pi", "ultra", "workflows"),
  };
}
