// The workspace: everything that a run does to the project's files.
import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { REFS, Refusal, type Share, type Tree } from "../contracts/job.ts";
import type { Workspace, WorkspaceOptions } from "../contracts/workspace.ts";
import { checkWorkspace } from "./check.ts";
import { clearLeftovers, recoverCommits } from "./commit/commit.ts";
import { type FileOperations, fileOperations } from "./commit/operations.ts";
import { WorkspaceState } from "./commit/state.ts";
import { runCommand } from "./job/command.ts";
import { JobFence } from "./job/fence.ts";
import type { RunContext } from "./job/writer.ts";
import type { Sandbox } from "./sandbox/confinement.ts";
import { findSandbox } from "./sandbox/index.ts";
import { realPath } from "./system/paths.ts";
import { asPause, diskFull, NO_SPACE, Pause } from "./system/pause.ts";
import { Semaphore } from "./system/semaphore.ts";
import { Watchdog } from "./system/watchdog.ts";
import { outputFiles, without } from "./tree/exceptions.ts";
import { changedByOthers, fingerprint } from "./tree/fingerprint.ts";
import { WorkDir } from "./tree/work-dir.ts";
import { worktreesFolder } from "./worktree/folders.ts";
import { importFormat1 } from "./worktree/format-1.ts";
import { type Entering, UnusableWorktree, Worktrees } from "./worktree/worktrees.ts";

export { asPause } from "./system/pause.ts";

/** Nothing is looked at or made until a job needs it. */
export function openWorkspace(options: WorkspaceOptions, disk: FileOperations = fileOperations): Workspace {
  const { cwd, dir, sandbox } = options;
  const project = new WorkDir(cwd);
  /** Claims in worktrees that this process has not entered yet. */
  const restored = new Map<string, [Share[], string[]][]>();
  let context: RunContext | undefined;
  let opened: Promise<Worktrees> | undefined;
  const run = () => (context ??= openContext(options, project, disk));

  /** A worktree that cannot be made, saved or delivered is no fault of its item, so the run pauses. */
  async function withWorktrees<T>(use: (worktrees: Worktrees) => Promise<T>): Promise<T> {
    try {
      opened ??= Worktrees.open(run());
      return await use(await opened);
    } catch (error) {
      const { message, name } = error as Error;
      if (error instanceof UnusableWorktree || name === "AbortError") throw error;
      const isFull = NO_SPACE.test(message) || /unable to write/.test(message);
      throw asPause(error) ?? (isFull ? diskFull(message) : new Pause(`A worktree failed: ${message}`));
    }
  }

  async function workDirOf(trees: Tree[], entering: Entering): Promise<WorkDir> {
    const { workDir } = await withWorktrees((worktrees) => worktrees.enter(trees, entering));
    for (const [shares, names] of restored.get(lastOf(trees))?.splice(0) ?? []) workDir.claim(shares, names);
    return workDir;
  }

  /** If files may have changed while a shell ran unobserved, its agent must not repeat the call without being told. */
  async function observeKilledShells(): Promise<void> {
    const { state } = run();
    const except = { paths: [dirname(dir)], outputs: outputFiles() };
    for (const { attempt, tree, receipt } of state.unobserved) {
      if (receipt === undefined) continue;
      const changed = tree
        ? await withWorktrees((worktrees) => worktrees.unrecordedChanges(tree))
        : without(except, project.real, await changedByOthers(cwd, state.files));
      const mayHaveChanged = changed.length > 0 || state.attempt(attempt).hasUnobservedChanges;
      if (mayHaveChanged || state.files.fingerprint === undefined)
        state.add({ event: "observed", attempt, unknown: true, receipt });
    }
  }

  const restore: Workspace["restore"] = ({ trees, shares }, changed) => {
    if (!shares.some(({ rule }) => rule === "first-writer")) return;
    const names = changed.filter((name) => name !== REFS);
    if (trees.length === 0) return project.claim(shares, names);
    const id = lastOf(trees);
    restored.set(id, restored.get(id) ?? []);
    restored.get(id)?.push([shares, names]);
  };

  return {
    check: (plan) => checkWorkspace(plan, { cwd, sandbox }),
    fingerprint: () => fingerprint(cwd),
    changedByOthers: async (except) => without(except, project.real, await changedByOthers(cwd, run().state.files)),
    outputFiles,
    async recover() {
      const { state, watchdog, runFolder } = run();
      await watchdog.endOrphans();
      const recover = () => recoverCommits(run());
      try {
        await importFormat1(state, runFolder, project);
        await (state.openCommits.size > 0 ? project.whileLocked(recover) : recover());
        await observeKilledShells();
      } catch (error) {
        throw new Refusal(`The run's last change could not be recovered. ${(error as Error).message}`);
      }
    },
    async enter(job, control) {
      const workDir = job.trees.length > 0 ? await workDirOf(job.trees, control) : project;
      const fence = new JobFence(job, workDir, run(), control);
      await fence.admit();
      return fence;
    },
    restore,
    runCommand,
    seal: (trees) =>
      withWorktrees((worktrees) => worktrees.seal(lastOf(trees), { keepFolder: run().resumable.has(lastOf(trees)) })),
    async deliver(trees, shares = [], signal) {
      const around = { trees: trees.slice(0, -1), shares };
      // Before anything is awaited, so that no sibling that is resumed can write its files first.
      const { delivery } = run().state.tree(lastOf(trees));
      if (delivery?.status === "applied") restore(around, delivery.changed);
      if (!delivery && restored.get(around.trees.at(-1)?.id ?? "")?.length) await workDirOf(around.trees, { signal });
      return withWorktrees((worktrees) => worktrees.deliver(trees.at(-1) as Tree, around, signal));
    },
    hold: (trees, branch) => withWorktrees((worktrees) => worktrees.hold(lastOf(trees), branch)),
    reset: (tree) => withWorktrees((worktrees) => worktrees.reset(tree)),
    async close({ keepWorktrees }) {
      // First, so that nothing writes in a worktree while it is saved.
      await context?.watchdog.close();
      if (opened || existsSync(worktreesFolder(dir)))
        await withWorktrees((worktrees) => worktrees.close(keepWorktrees)).finally(() => run().watchdog.close());
      if (context) await clearLeftovers(context);
    },
  };
}

function openContext({ dir, sandbox, log, maxPrograms }: WorkspaceOptions, project: WorkDir, disk: FileOperations) {
  const runFolder = realPath(resolve(dir));
  /** Remembers a failure too, so that a machine without a sandbox is not probed for each program. */
  const sandboxes = new Map<boolean, Promise<Sandbox>>();
  const find = (withOverlays: boolean) => {
    const found = sandboxes.get(withOverlays) ?? findSandbox(withOverlays);
    sandboxes.set(withOverlays, found);
    return found;
  };
  return {
    project,
    runFolder,
    disk,
    resumable: new Set<string>(),
    state: new WorkspaceState(log),
    watchdog: new Watchdog(runFolder),
    programs: new Semaphore(maxPrograms ?? Number.POSITIVE_INFINITY),
    findSandbox: sandbox ? find : undefined,
  } satisfies RunContext;
}

function lastOf(trees: Tree[]): string {
  const tree = trees.at(-1);
  if (!tree) throw new Error("The job is in no worktree");
  return tree.id;
}
