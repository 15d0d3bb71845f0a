import { LOCAL } from "../../../runtime/run.ts";

/**
 * A backend that touches no project: `bench.answer` does every job. `bench.clashes(treeId)` decides which deliveries
 * fail, and `bench.patchOf(treeId)` names a kept patch. `bench.sealed` and `bench.delivered` list worktrees as that
 * happens to them. `bench.edits` are the files that a person has changed.
 */
export function inMemory(bench) {
  const deliveries = new Map();
  let log = null;
  bench.delivered = [];
  bench.sealed = [];
  bench.edits = [];
  bench.clashes = () => false;
  const deliver = (id) => {
    if (bench.clashes(id))
      return { status: "conflict", message: "scripted clash", patch: `${id}.patch`, partial: bench.clashesPartly };
    bench.delivered.push(id);
    return { status: "applied", changed: [id] };
  };
  const workspace = {
    check: async () => {},
    fingerprint: async () => undefined,
    recover: async () => {},
    changedByOthers: async ({ paths }) => bench.edits.filter((path) => !paths.includes(path)),
    outputFiles: () => [],
    async enter({ trees }) {
      // As on disk, a worktree that is entered again is delivered again.
      for (const { id } of trees) deliveries.delete(id);
      return { cwd: bench.environment.cwd, leave: async (outcome) => outcome };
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
      if (!deliveries.has(id)) deliveries.set(id, deliver(id));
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
