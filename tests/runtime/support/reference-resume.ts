// The reference model's rules for what a resume keeps and what it tries again.
import { referenceRun } from "./reference.ts";
import { goesOn, leavesChanges, needsRedo } from "./reference-reuse.ts";

/** The run that a resume of `before` gives, once a person has permitted every write that it repeats. */
export function referenceResume(before, sketch, answer, options = {}) {
  const { true: withdrawn, false: kept } = Object.groupBy(before.work, (work) => isTriedAgain(work, before.work));
  return referenceRun(sketch, answer, { ...options, kept, withdrawn, session: before.session + 1 });
}

/** The phases or the items at which the paths of two pieces of work part. */
export function parting(first, second) {
  const depth = first.path.findIndex(({ item }, level) => item !== second.path[level].item);
  return { depth, own: first.path[depth], other: second.path[depth] };
}

/** Whether `second` may start only after `first` has ended, if one of the two writes. */
export function precedes(first, second) {
  const { own, other } = parting(first, second);
  if (!own) return false;
  return own.phase === other.phase ? own.ordered && own.index < other.index : own.phase.index < other.phase.index;
}

function isTriedAgain(work, all) {
  const clash = work.path.findIndex(({ item }) => item.code === "conflict");
  // All the work in a worktree that clashed shares the fate of that item.
  const path = clash < 0 ? work.path : work.path.slice(0, clash + 1);
  const unmet = path.some(({ phase }) => phase.unmet);
  if (!unmet && path.some(({ item }) => item.redone)) return false;
  if (all.some((later) => leavesChanges(later) && precedes(work, later))) return false;
  if (clash >= 0) return true;
  const failed = unmet ? !hasPassed(work) : !work.result && !path.at(-1).item.result;
  return failed && (goesOn(work) || !needsRedo(work));
}

/** A fan-out's command that may have had an effect, and exited with 0. */
function hasPassed({ unconfined, result, path }) {
  return unconfined && result?.ok && path.some(({ phase }) => phase.sketch.via !== "single");
}
