// The reference model's rules for what a resume keeps and what it tries again.
import { referenceRun } from "./reference.ts";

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

/** Looks from the outermost phase inwards, since a false `require` or a clash takes all that is inside with it. */
export function isTriedAgain(work, all) {
  const laterWriters = all
    .filter((other) => other.writer && precedes(work, other))
    .map((other) => parting(work, other));
  for (const [level, { phase, item }] of work.path.entries()) {
    const followed = laterWriters.filter(({ depth }) => depth === level);
    if (followed.some(({ other }) => other.phase !== phase)) return false;
    if (phase.unmet) return true;
    if (followed.length > 0 || item.redone) return false;
    if (item.code === "conflict") return true;
  }
  return !work.result && !work.path.at(-1).item.result;
}
