// When running a job again would repeat a write, and the entry that lets it run again.

import { type Attempt, hasChanged, isCompleted, isHalfDone } from "../journal/attempt.ts";
import type { Forgot } from "../journal/entries.ts";
import type { History } from "../journal/history.ts";

/** Whether its changes would stay if it were forgotten. An undelivered worktree that only it worked in is thrown away. */
export function leavesChanges(history: History, attempt: Attempt): boolean {
  if (!hasChanged(attempt)) return false;
  const tree = attempt.started.trees?.at(-1);
  if (tree === undefined || attempt.deliveredFrom?.includes(tree) || history.attemptsIn(tree).length > 1) return true;
  const delivery = history.deliveries.get(tree);
  // With no delivery on record, a completed item's may have been made just before a crash.
  return delivery ? delivery.status === "conflict" && delivery.partial === true : isCompleted(attempt);
}

/** Whether starting its job afresh needs a person's permission. */
export function needsRedo(history: History, attempt: Attempt): boolean {
  return isHalfDone(attempt) || leavesChanges(history, attempt);
}

/** The entries that forget these attempts. A worktree starts anew once all of its attempts are forgotten. */
export function forget(history: History, attempts: [why: string, attempt: Attempt][]): Forgot[] {
  const going = new Set(attempts.map(([, { started }]) => started.attemptId));
  const touched = new Set(attempts.flatMap(([, { started }]) => started.trees ?? []));
  const trees = [...touched].filter((tree) =>
    history.attemptsIn(tree).every(({ started }) => going.has(started.attemptId)),
  );
  return [...Map.groupBy(attempts, ([why]) => why)].map(([why, group], index) => ({
    type: "forgot",
    attemptIds: group.map(([, { started }]) => started.attemptId),
    trees: index === 0 ? trees : [],
    why,
  }));
}
