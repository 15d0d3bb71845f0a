import { covers } from "../../ir/writes/write-set.ts";
import type { Workspace } from "../contracts/workspace.ts";
import type { History } from "../journal/history.ts";

/** Files that changed since the run stopped, other than by its own steps, its output or what is in `ignored`. */
export async function outsideChanges(history: History, workspace: Workspace, ignored: string[]): Promise<string[]> {
  const { files, attempts, current, processes } = history;
  if (files.seen === undefined) return [];
  // A writer that was killed could not say what it changed, so all of its declared set counts as its own.
  const killed = attempts.filter(
    ({ outcome, process, started }) => !outcome && process === processes && !started.trees,
  );
  const patterns = killed.flatMap(({ started }) => started.writer?.patterns ?? []);
  const outputs = [...(current.outputs ?? []), ...workspace.outputFiles()];
  const changed = await workspace.changedSince(files.seen, { paths: ignored, outputs });
  return changed.filter((path) => !files.changed.has(path) && !patterns.some((pattern) => covers(pattern, path)));
}
