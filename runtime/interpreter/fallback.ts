// A step's `fallback`: a second task for a job that was dropped.

import { EvaluationError } from "../../ir/evaluation/evaluate.ts";
import { jobOf } from "./assignment.ts";
import type { Transition } from "./events.ts";
import { queueFirst } from "./slots.ts";
import { type Ending, newTask, type Task } from "./state.ts";
import { append, at } from "./table.ts";

/** Whether the ending gets a second attempt. The task then stays open until that has ended. */
export function startFallback(transition: Transition, index: number, task: Task, ending: Ending): boolean {
  const { outcome } = ending;
  if (outcome.status !== "dropped" || outcome.problem.code === "aborted") return false;
  const { state } = transition;
  const { facts, writeBefore } = task;
  const { step, phase } = facts.context;
  if (!("fallback" in step) || facts.first || jobOf(state, task) instanceof EvaluationError) return false;

  const first = { task: index, ending: { ...ending, outcome } };
  const id = { ...facts.id, fallback: true } as const;
  const second = newTask(
    { ...facts, id, first, parent: undefined, followers: undefined },
    Number(state.options.resuming),
  );
  task.status = "running";
  task.fallback = append(state.tasks, [{ ...second, writeBefore }]);
  if (state.options.resuming) transition.undecided.push(task.fallback);
  else {
    at(state.phases, phase).unstarted++;
    queueFirst(transition, phase, task.fallback);
  }
  return true;
}

/** The second attempt's outcome, with the writes of both. */
export function bothEndings(first: Ending, second: Ending): Ending {
  const writeId = [first.writeId ?? [], second.writeId ?? []].flat().join("+") || undefined;
  return { outcome: second.outcome, writeId, lastWrite: second.lastWrite ?? first.lastWrite };
}
