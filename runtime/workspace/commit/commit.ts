// The one way in which Ultra changes a tree. A tool's write, a sandboxed program's changes and a worktree's delivery
// all come through `commit`, whose caller holds the tree's lock.
//
// 1. Compare each file with the version that the writer last saw.
// 2. Stage the new versions and back up the old ones, beside their targets.
// 3. Sync the intent to the journal.
// 4. Rename the files into place, and undo that if one of them fails.
// 5. Record the result, then delete the backups.
import { randomBytes } from "node:crypto";
import { basename } from "node:path";
import type { Author } from "../../contracts/workspace-log.ts";
import { namesIn, pathIn } from "../system/files.ts";
import { statOf } from "../system/paths.ts";
import { asPause, Pause } from "../system/pause.ts";
import type { FileOperations } from "./operations.ts";
import { type ChangeSet, type Conflict, compare, stepsOf } from "./plan.ts";
import type { WorkspaceState } from "./state.ts";
import { Transaction, temporaryPrefix } from "./transaction.ts";

export interface CommitContext {
  state: WorkspaceState;
  disk: FileOperations;
}

/**
 * Makes all the changes or none, and returns the conflicts that prevented them. A full disk throws a `Pause`.
 * `into` is the worktree that is changed, if any, and the real working directory.
 */
export async function commit(
  { state, disk }: CommitContext,
  changes: ChangeSet,
  into: { tree?: string; cwd: string },
  author: Author,
): Promise<Conflict[]> {
  const { conflicts, signatures } = await compare(changes);
  if (conflicts.length > 0) return conflicts;
  const { root } = changes;
  const intent = { commit: randomBytes(16).toString("hex"), root, ...into, ...author, ...stepsOf(changes) };
  const transaction = new Transaction(intent, disk, signatures);
  state.add({ event: "staging", commit: intent.commit, tree: into.tree, root, folders: transaction.folders });
  try {
    await transaction.stage(changes.files);
    state.add({ event: "intent", ...intent }, true);
  } catch (error) {
    await tidy(state, transaction);
    state.add({ event: "undone", commit: intent.commit });
    throw asPause(error) ?? error;
  }
  return conclude(state, transaction);
}

/** Finishes the commits that a crash cut short, or undoes those that cannot be finished. The caller holds the lock. */
export async function recoverCommits({ state, disk }: CommitContext): Promise<void> {
  for (const [id, { staging, intent }] of state.openCommits) {
    if (intent && statOf(intent.root)) {
      const transaction = new Transaction(intent, disk);
      await transaction.inspect();
      // One that fails again but is undone leaves its work to be done again, which meets the same failure.
      await conclude(state, transaction).catch((error: unknown) => {
        if (state.openCommits.has(id)) throw error;
      });
    } else {
      await discardLeftovers(staging, disk);
      state.add({ event: "undone", commit: id });
    }
  }
  for (const staging of [...state.leftovers, ...state.lastCommits.values()]) await discardLeftovers(staging, disk);
}

/** Tries again to delete the temporary files that commits could not. */
export async function clearLeftovers({ state, disk }: CommitContext): Promise<void> {
  for (const leftovers of state.leftovers) await discardLeftovers(leftovers, disk);
}

/** On some file systems even a deletion needs room. That must not make a finished commit look failed. */
async function tidy(state: WorkspaceState, transaction: Transaction): Promise<void> {
  const { commit: id, root } = transaction.intent;
  try {
    await transaction.discardTemporaries();
  } catch {
    state.add({ event: "leftovers", commit: id, root, folders: transaction.folders });
  }
}

async function conclude(state: WorkspaceState, transaction: Transaction): Promise<Conflict[]> {
  const { commit: id, attempt, tree } = transaction.intent;
  const failure = await transaction.finish().catch((error: Error) => error);
  if (failure) {
    await transaction.undo().catch((error: Error) => {
      const cause = asPause(error)?.message ?? `It could not be undone (${error.message}).`;
      throw new Pause(`A change to the files is half made, until a resume finishes or undoes it. ${cause}`);
    });
  }
  // Until this entry is written, the temporary files are how a resume tells which steps were made.
  if (failure && transaction.isUndone) state.add({ event: "undone", commit: id }, true);
  else state.add({ event: "changed", commit: id, attempt, tree, files: transaction.changed, partial: failure && true });
  await tidy(state, transaction);
  if (failure instanceof Error) throw asPause(failure) ?? failure;
  return failure ? [failure] : [];
}

async function discardLeftovers(of: { commit: string; root: string; folders: string[] }, disk: FileOperations) {
  const folders = of.folders.filter((folder) => statOf(pathIn(of.root, folder))?.isDirectory());
  for (const path of folders.flatMap((folder) => namesIn(of.root, folder))) {
    if (basename(path).startsWith(temporaryPrefix(of.commit))) await disk.discard(pathIn(of.root, path));
  }
}
