// The workspace: everything that a run does to the project's files.
import { existsSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { Share, Tree } from "../contracts/job.ts";
import type { Workspace } from "../contracts/workspace.ts";
import { checkWorkspace } from "./check.ts";
import { runCommand } from "./command.ts";
import { claimKeys, JobFence } from "./fence.ts";
import { findSandbox } from "./sandbox/index.ts";
import { realPath } from "./system/paths.ts";
import { outputFiles, without } from "./tree/exceptions.ts";
import { changedSince, fingerprint } from "./tree/fingerprint.ts";
import { WorkDir } from "./tree/work-dir.ts";
import { Worktrees, worktreesFolder } from "./worktree/worktrees.ts";

/** `dir` is the run's private folder. Nothing is looked at or made until a job needs it. */
export function openWorkspace({ cwd, dir, sandbox }: { cwd: string; dir: string; sandbox: boolean }): Workspace {
  const project = new WorkDir(cwd);
  /** Claims in worktrees that this process has not entered yet. */
  const restored = new Map<string, [Share[], string[]][]>();
  let realDir: string | undefined;
  let opened: Promise<Worktrees> | undefined;
  const runFolder = () => (realDir ??= realPath(resolve(dir)));
  const worktrees = () => (opened ??= Worktrees.open(project, runFolder()));
  const claim = (workDir: WorkDir, shares: Share[], names: string[]) => {
    for (const name of names) workDir.claim(shares, claimKeys(workDir, name));
  };

  const restore: Workspace["restore"] = ({ trees, shares }, changed) => {
    if (!shares.some(({ rule }) => rule === "first-writer")) return;
    if (trees.length === 0) return claim(project, shares, changed);
    const id = lastOf(trees);
    restored.set(id, restored.get(id) ?? []);
    restored.get(id)?.push([shares, changed]);
  };

  return {
    check: (plan) => checkWorkspace(plan, { cwd, sandbox }),
    fingerprint: () => fingerprint(cwd),
    changedSince: async (before, except) => without(except, project.real, await changedSince(cwd, before)),
    outputFiles,
    async enter(job, { signal, onWrite }) {
      const id = job.trees.at(-1)?.id;
      const trees = id === undefined ? undefined : await worktrees();
      const workDir = trees ? (await trees.enter(job.trees)).workDir : project;
      for (const [earlier, names] of restored.get(id ?? "")?.splice(0) ?? []) claim(workDir, earlier, names);
      const fence = new JobFence(job, {
        workDir,
        project,
        runFolder,
        openSandbox: sandbox ? async () => (await findSandbox(job.writes.kind === "paths"))() : undefined,
        onWrite(path) {
          trees?.noteWrite(lastOf(job.trees), path);
          onWrite(relative(workDir.real, path));
        },
      });
      await fence.admit(signal);
      return fence;
    },
    restore,
    runCommand,
    seal: async (trees) => (await worktrees()).seal(lastOf(trees)),
    async deliver(trees, onIntent, shares = []) {
      const around = trees.slice(0, -1);
      const delivery = await (await worktrees()).deliver(lastOf(trees), { trees: around, shares }, onIntent);
      if (delivery.status === "applied") restore({ trees: around, shares }, delivery.changed);
      return delivery;
    },
    reset: async (tree) => (await worktrees()).reset(tree),
    async close() {
      if (opened || existsSync(worktreesFolder(dir))) await (await worktrees()).close();
    },
  };
}

function lastOf(trees: Tree[]): string {
  const tree = trees.at(-1);
  if (!tree) throw new Error("The job is in no worktree");
  return tree.id;
}
