import { LOCAL } from "../../../runtime/run.ts";

/**
 * A backend that touches no project: `bench.answer` does every job.
 *
 * - `bench.clashes(treeId, jobId)` decides which deliveries fail. A list names the files for a resolver.
 * - `bench.filesOf(jobId)` and `bench.diffOf(treeId)` give a held patch, and `bench.patchOf(treeId)` names a kept one.
 * - `bench.resolvedFiles` are what a resolver's worktree changes.
 * - `bench.edits` are the files that a person has changed, and `bench.outputs` those that output is redirected to.
 * - `bench.unconfined` are the ids of jobs that run a program outside the sandbox, as commands that may write anything do.
 * - `bench.sealed` and `bench.delivered` list worktrees as that happens to them.
 */
export function inMemory(bench) {
  const deliveries = new Map();
  let log = null;
  bench.delivered = [];
  bench.sealed = [];
  bench.edits = [];
  bench.clashes = () => false;
  const owners = new Map();
  const deliver = ({ id, copyOf, resolves }) => {
    const clash = bench.clashes(copyOf ?? id, owners.get(copyOf ?? id));
    if (clash) {
      const more = { partial: bench.clashesPartly, clashes: Array.isArray(clash) ? clash : undefined };
      return { status: "conflict", message: "scripted clash", patch: `${id}.patch`, ...more };
    }
    bench.delivered.push(id);
    const own = (resolves && bench.resolvedFiles) || [id];
    return { status: "applied", changed: copyOf ? deliveries.get(copyOf).files : own };
  };
  const workspace = {
    check: async () => {},
    fingerprint: async () => undefined,
    recover: async () => {},
    changedByOthers: async ({ paths, outputs }) => bench.edits.filter((path) => ![...paths, ...outputs].includes(path)),
    outputFiles: () => bench.outputs ?? [],
    async enter({ id: job, attempt, trees, cwd: folder }) {
      if (bench.unconfined?.includes(job)) log.append({ type: "workspace", event: "unconfined", attempt });
      owners.set(trees.at(-1)?.id, job);
      // As on disk, a worktree that is entered again is delivered again.
      for (const { id } of trees) deliveries.delete(id);
      return { cwd: bench.environment.cwd, folder, leave: async (outcome) => outcome };
    },
    async runCommand(job, fence, { signal }) {
      bench.requests.push({ job });
      if (job.writes.kind === "anything") log.append({ type: "workspace", event: "unconfined", attempt: job.attempt });
      return bench.answer(job, { signal, fence });
    },
    restore() {},
    async seal(trees) {
      bench.sealed.push(trees.at(-1).id);
      return bench.patchOf?.(trees.at(-1).id);
    },
    async deliver(trees) {
      const { id } = trees.at(-1);
      if (!deliveries.has(id)) deliveries.set(id, deliver(trees.at(-1)));
      return deliveries.get(id);
    },
    async hold(trees, branch) {
      const { id } = trees.at(-1);
      const files = bench.filesOf?.(owners.get(id)) ?? [owners.get(id)];
      deliveries.set(id, { status: "held", files, diff: bench.diffOf?.(id) ?? `diff of ${files}`, branch });
      return deliveries.get(id);
    },
    async reset(id) {
      deliveries.delete(id);
      bench.onReset?.(id);
    },
    close: async () => {},
  };
  const openWorkspace = (options) => {
    log = options.log;
    return workspace;
  };
  return { ...LOCAL, openWorkspace };
}
