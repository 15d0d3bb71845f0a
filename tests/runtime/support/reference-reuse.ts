// The reference model's rule for when earlier work is reused.

/** Takes from `run.kept` the earlier work that `work` reuses, if there is any, and withdraws what it replaces. */
export function reuse(run, work) {
  const take = (matches) => {
    const found = run.kept.filter(matches);
    const earlier = found.find(({ id }) => id === work.id) ?? found[0];
    run.kept = run.kept.filter((other) => other !== earlier);
    return earlier;
  };
  const isSame = ({ identity }) => identity === work.identity;
  // Work that is tried again does not take the result of an equal item.
  if (run.withdrawn.some((earlier) => earlier.id === work.id && isSame(earlier))) return undefined;
  const same = take(isSame);
  if (same && !isStale(same, work, run)) return same;
  const rewritten = () =>
    take((earlier) => needsRedo(earlier) && earlier.item === work.item) ??
    take((earlier) => needsRedo(earlier) && gaveWayTo(earlier, work));
  const replaced = same ?? (work.writer && rewritten());
  if (replaced) run.withdrawn.push(replaced);
  work.isRedo = replaced && needsRedo(replaced);
  return undefined;
}

/**
 * An item before it has made new changes, and a writer that it came after has been withdrawn. If it made changes
 * itself, that writer's changes must be made again.
 */
function isStale(earlier, work, { withdrawn }) {
  const outdates = (write) => withdrawn.includes(write) && (!earlier.changes || (write.changes && !goesOn(write)));
  return work.queue.some(isNewWrite) && earlier.queue.some(outdates);
}

const isNewWrite = ({ reused, changes, unconfined, isRedo }) => !reused && (changes || (unconfined && isRedo));

/** An agent that the provider dropped goes on from its transcript. */
export const goesOn = ({ result, code }) => !result && code === "transport";

export function changedBeforeGoingOn({ withdrawn }, { id, identity }) {
  return withdrawn.some(
    (earlier) => goesOn(earlier) && earlier.changes && earlier.id === id && earlier.identity === identity,
  );
}

/** Changes do not count if their worktree clashed, or was not applied and holds nobody else's work. */
export function leavesChanges({ changes, path }) {
  const worktrees = path.filter(({ phase }) => phase.sketch.worktree).map(({ item }) => item);
  const innermost = worktrees.at(-1);
  const discarded = innermost && !innermost.result && innermost.work.length === 1;
  return changes && !discarded && !worktrees.some(({ code }) => code === "conflict");
}

export const needsRedo = (work) => leavesChanges(work) || (work.unconfined && !work.result);

/** It had the same id, and its items have not merely moved to other positions. */
function gaveWayTo(earlier, work) {
  const moved = ({ item }, level) => {
    const now = work.path[level];
    return now.item.name !== item.name && now.phase.items.some(({ name }) => name === item.name);
  };
  return earlier.id === work.id && !earlier.path.some(moved);
}
