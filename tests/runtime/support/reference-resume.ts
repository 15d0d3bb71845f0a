// The reference model's rules for what a resume keeps and what it tries again.
import { isFanout, isRepeat } from "./phrases.ts";
import { referenceRun } from "./reference.ts";
import { goesOn, leavesChanges, needsRedo } from "./reference-reuse.ts";

/** The run that a resume of `before` gives, once a person has permitted every write that it repeats. */
export function referenceResume(before, sketch, answer, options = {}) {
  const edited = sketch !== before.sketch;
  const { true: withdrawn, false: kept } = Object.groupBy(
    before.work,
    (work) => before.status !== "completed" && isTriedAgain(work, before.work, edited),
  );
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

/** Of a repeat only the last round is to blame, and not even that if it was dropped or an edit may allow more. */
function isToBlame({ phase, item }, edited) {
  return phase.unmet && (!isRepeat(phase.sketch) || (!edited && item === phase.items.at(-1) && !!item.result));
}

function isTriedAgain(work, all, edited) {
  const clash = work.path.findIndex(({ item }) => item.code === "conflict");
  // All the work in a worktree that clashed shares the fate of that item.
  const path = clash < 0 ? work.path : work.path.slice(0, clash + 1);
  const unmet = path.some((level) => isToBlame(level, edited));
  if (!unmet && path.some(({ item }) => item.redone)) return false;
  if (all.some((later) => leavesChanges(later) && precedes(work, later))) return false;
  if (clash >= 0) return true;
  if (work.fallback && (work.fallback.changes || !isTriedAgain(work.fallback, all, edited))) return false;
  const failed = unmet ? !hasPassed(work) : !work.result && !path.at(-1).item.result;
  return failed && (goesOn(work) || !needsRedo(work));
}

/** A fan-out's command that may have had an effect, and exited with 0. */
function hasPassed({ unconfined, result, path }) {
  return unconfined && result?.ok && path.some(({ phase }) => isFanout(phase.sketch));
}

/**
 * The work of an unbroken run that a resume may not repeat, if the run had stopped when the ids in `ended` had ended.
 * Exempt are a phase whose `require` was false by then, a worktree that was not applied, and what came after a write
 * that may be tried again.
 */
export function mustNotRepeat(all, ended) {
  const hasEnded = (phase) =>
    all.every(({ id, path }) => ended.has(id) || !path.some((level) => level.phase === phase));
  const isFailed = ({ phase, item }) =>
    (isToBlame({ phase, item }, false) && hasEnded(phase)) ||
    ((phase.sketch.worktree || phase.sketch.form === "apply") && !item.result);
  const finished = all.filter(({ id }) => ended.has(id));
  const again = finished.filter(({ result, path }) => !result || path.some(isFailed));
  const writes = again.filter(({ writer, worktrees }) => writer || worktrees > 0);
  return finished.filter((work) => !again.includes(work) && !writes.some((write) => precedes(write, work)));
}
