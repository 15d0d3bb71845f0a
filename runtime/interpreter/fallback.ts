// A step's `fallback`: a second task for a job that was dropped.

import { EvaluationError } from "../../ir/evaluation/evaluate.ts";
import { jobOf } from "./assignment.ts";
import type { Transition } from "./events.ts";
import { addJob } from "./slots.ts";
import type { Ending, Task } from "./state.ts";

/** Whether the ending gets a second attempt. The task then stays open until that has ended. */
export function startFallback(transition: Transition, index: number, task: Task, ending: Ending): boolean {
  const { outcome } = ending;
  if (outcome.status !== "dropped" || outcome.problem.code === "aborted") return false;
  const { facts, writeBefore } = task;
  if (!("fallback" in facts.context.step) || facts.first || jobOf(transition.state, task) instanceof EvaluationError)
    return false;

  const first = { task: index, ending: { ...ending, outcome } };
  const id = { ...facts.id, fallback: true } as const;
  task.status = "running";
  task.fallback = addJob(transition, { ...facts, id, first, parent: undefined, followers: undefined }, writeBefore);
  return true;
}

/** The second attempt's outcome, with the writes of both. */
export function bothEndings(first: Ending, second: Ending): Ending {
  const writeId = [first.writeId ?? [], second.writeId ?? []].flat().join("+") || undefined;
  return { outcome: second.outcome, writeId, lastWrite: second.lastWrite ?? first.lastWrite };
}
