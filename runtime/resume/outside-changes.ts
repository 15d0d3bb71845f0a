import type { Workspace } from "../contracts/workspace.ts";
import type { History } from "../journal/history.ts";

/** Files that changed since the run stopped, other than by its own steps, its output or what is in `ignored`. */
export function outsideChanges(history: History, workspace: Workspace, ignored: string[]): Promise<string[]> {
  const outputs = [...(history.current.outputs ?? []), ...workspace.outputFiles()];
  return workspace.changedByOthers({ paths: ignored, outputs });
}
