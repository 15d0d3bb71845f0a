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
  const rewritten = () => take(({ item }) => item === work.item) ?? take((earlier) => gaveWayTo(earlier, work));
  const replaced = same ?? (work.writer && rewritten());
  if (replaced) run.withdrawn.push(replaced);
  return undefined;
}

/** An item before it has written anew, and a write that it came after has been withdrawn. */
function isStale(earlier, work, { withdrawn }) {
  return work.queue.some(({ reused }) => !reused) && earlier.queue.some((write) => withdrawn.includes(write));
}

/** It had the same id, and its items have not merely moved to other positions. */
function gaveWayTo(earlier, work) {
  const moved = ({ item }, level) => {
    const now = work.path[level];
    return now.item.name !== item.name && now.phase.items.some(({ name }) => name === item.name);
  };
  return earlier.id === work.id && !earlier.path.some(moved);
}
