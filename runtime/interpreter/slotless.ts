// Starts the steps that no worker runs. They hold no slot, so only their phase's own limit applies.

import type { Json } from "../../ir/common/json.ts";
import { EvaluationError, evaluateResult } from "../../ir/evaluation/evaluate.ts";
import type { Step } from "../../ir/plan/plan.ts";
import type { JobStep } from "../../ir/plan/steps.ts";
import { callOf, questionOf } from "./assignment.ts";
import { parcelsOf } from "./deliveries.ts";
import { dropWork, endWork } from "./endings.ts";
import type { Transition } from "./events.ts";
import { startCall } from "./frames.ts";
import { scopeAt, tryEvaluate } from "./scope.ts";
import { freeSlot, limitOf } from "./slots.ts";
import type { Task } from "./state.ts";
import { at, fixed } from "./table.ts";

export function startSlotless(transition: Transition, phase: number): void {
  const { state } = transition;
  const run = at(state.phases, phase);
  const limit = limitOf(state, run.facts.spec);
  for (let next = run.queue.at(0); next !== undefined && run.active < limit; next = run.queue.at(0)) {
    const [index, task] = [next, at(state.tasks, next)];
    run.queue = run.queue.withoutFirst(1);
    const goesOn = tryEvaluate(() => start(transition, index, task));
    if (goesOn instanceof EvaluationError) dropWork(transition, index, goesOn.message);
    else if (goesOn) {
      run.active++;
      task.status = "running";
    }
  }
}

/** Whether the task is still in progress. If it throws, nothing has changed. */
function start(transition: Transition, index: number, task: Task): boolean {
  const { plan, state } = transition;
  const step = task.facts.context.step as Exclude<Step, JobStep>;
  const scope = scopeAt(state, task.facts);
  switch (step.form) {
    case "value":
      complete(transition, index, evaluateResult(step.value, scope));
      return false;
    case "apply":
      task.delivery = fixed({ parcels: parcelsOf(step, task.facts, scope), done: [] });
      complete(transition, index, null);
      return false;
    case "ask": {
      const question = questionOf(state, task);
      if (question instanceof EvaluationError) throw question;
      transition.asking.push(index);
      return true;
    }
    case "call":
    case "block":
      startCall(transition, index, task, callOf(plan, step, scope));
      return true;
  }
}

export function acceptAnswer(transition: Transition, index: number, result: Json): void {
  freeSlot(transition, at(transition.state.tasks, index).facts.context);
  complete(transition, index, result);
}

function complete(transition: Transition, index: number, result: Json): void {
  endWork(transition, index, { outcome: { status: "completed", result } });
}
