import { dirname, join, resolve } from "node:path";
import { Refusal } from "../../runtime/contracts/job.ts";
import { readPiJson, realPath } from "./files.ts";

/**
 * Pi's answer for a folder when it cannot ask: the nearest saved decision, or else `defaultProjectTrust`.
 * Pi also trusts any project without resources that it knows. That rule is left out, as Pi does not know Ultra's.
 */
export function isTrusted(cwd: string, agentDir: string): boolean {
  return savedDecision(cwd, agentDir) ?? readPiJson(join(agentDir, "settings.json")).defaultProjectTrust === "always";
}

function savedDecision(cwd: string, agentDir: string): boolean | undefined {
  const file = join(agentDir, "trust.json");
  const decisions = new Map<string, boolean>();
  for (const [folder, decision] of Object.entries(readPiJson(file))) {
    if (typeof decision === "boolean") decisions.set(comparable(folder), decision);
    else if (decision !== null) throw new Refusal(`${file}: the value for "${folder}" must be true, false or null.`);
  }
  for (let folder = comparable(realPath(cwd)); ; folder = dirname(folder)) {
    if (decisions.has(folder) || folder === dirname(folder)) return decisions.get(folder);
  }
}

function comparable(folder: string): string {
  const path = resolve(folder);
  return process.platform === "win32" ? path.toLowerCase() : path;
}
