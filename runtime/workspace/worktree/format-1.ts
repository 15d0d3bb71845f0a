// Runs of journal format 1 kept the state of their worktrees in files of its own. This copies it into the journal.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, parse } from "node:path";
import { digest } from "../../../ir/common/json.ts";
import { type TreeState, UNKNOWN_VERSION } from "../../contracts/workspace-log.ts";
import type { WorkspaceState } from "../commit/state.ts";
import { type Bytes, nameIn, pathIn, removeFile } from "../system/files.ts";
import { splitRecords } from "../system/git.ts";
import type { WorkDir } from "../tree/work-dir.ts";

type OldState = TreeState & { intent?: { root: string; steps: { path: Bytes }[] } };

export async function importFormat1(state: WorkspaceState, runFolder: string, project: WorkDir): Promise<void> {
  const folder = join(runFolder, "trees");
  const names = state.imported || !existsSync(folder) ? [] : readdirSync(folder);
  const having = (extension: string) => names.map(parse).flatMap(({ name, ext }) => (ext === extension ? name : []));
  const read = (name: string) => JSON.parse(readFileSync(join(folder, name), "utf8"));
  if (having(".json").length + having(".snapshot").length === 0) return;
  for (const key of having(".snapshot")) state.add({ event: "snapshot", key, snapshot: read(`${key}.snapshot`) });
  for (const id of having(".json")) state.add({ event: "worktree", id, state: convert(read(`${id}.json`)) });
  const within = { root: await project.root(), cwd: project.real };
  for (const tree of having(".written")) {
    const paths = splitRecords(readFileSync(join(folder, `${tree}.written`), "latin1"));
    const files = Object.fromEntries(paths.map((path) => [nameIn(within, path), UNKNOWN_VERSION]));
    state.add({ event: "changed", tree, files });
  }
  state.add({ event: "imported" }, true);
}

/** A delivery that was cut short is simply made again, since delivering skips the changes that are already there. */
function convert({ intent, ...state }: OldState): TreeState {
  for (const { path } of intent?.steps ?? []) {
    removeFile(pathIn(intent?.root ?? "", `${dirname(path)}/.ultra-${digest(path)}`));
  }
  const stoppedHalfway = state.delivery?.status === "conflict" && state.delivery.message.startsWith("Only some");
  return intent || stoppedHalfway ? { ...state, delivery: undefined, partlyDelivered: true } : state;
}
