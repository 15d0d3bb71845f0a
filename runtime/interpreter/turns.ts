// Rounds, and the items of an ordered fan-out that depend on those before them, take turns: each becomes a task only when the
// one before it has ended, since only then can its prompt, write set and worktree be worked out.

import { type EvaluationError, holds } from "../../ir/evaluation/evaluate.ts";
import { withWrites } from "../identity/hashes.ts";
import { mayWrite } from "./assignment.ts";
import type { Transition } from "./events.ts";
import { addItems, closeItems } from "./expansion.ts";
import { scopeAt, tryEvaluate } from "./scope.ts";
import type { Earlier, Ending, PhaseContext, State, Task } from "./state.ts";
import { at } from "./table.ts";

/** Adds the item or round after the one that has ended, or closes the phase. */
export function nextTurn(transition: Transition, ended: number): void {
  const context = contextAfter(at(transition.state.tasks, ended));
  const { spec, turns, earlier } = context;
  const next = turns?.[earlier.facts.index + 1];
  const goesOn =
    spec.kind !== "repeat" || (earlier.ending.outcome.status === "completed" && !untilHolds(transition.state, context));
  if (next && goesOn) addItems(transition, context, [next]);
  else closeItems(transition, context.phase);
}

/** Whether a repeat whose last round this was is `done`. */
export function isDone(state: State, last: Task): boolean | EvaluationError {
  const context = contextAfter(last);
  return context.earlier.ending.outcome.status === "completed" && (!context.spec.until || untilHolds(state, context));
}

type ContextAfter = PhaseContext & { earlier: Earlier };

function untilHolds(state: State, context: ContextAfter): boolean | EvaluationError {
  const { until } = context.spec;
  return until !== undefined && tryEvaluate(() => holds(until, scopeAt(state, { ...context.earlier.facts, context })));
}

/** The context of a task that has ended, with its own outcome and writes among the earlier ones. */
function contextAfter(task: Task): ContextAfter {
  const earlier = { facts: task.facts, ending: task.ending as Ending };
  const { phase, spec, frame, step, count, shared, turns, priorWritesHash: before } = earlier.facts.context;
  const { writeId } = earlier.ending;
  const priorWritesHash = writeId !== undefined && mayWrite(spec) ? withWrites(before, [writeId]) : before;
  return { phase, spec, frame, step, priorWritesHash, count, shared, turns, earlier };
}
