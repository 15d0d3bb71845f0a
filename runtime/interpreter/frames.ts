// The life of a frame: a workflow or block begins, opens its phases in order, and returns its value to its caller.

import { EvaluationError, evaluateResult, evaluateValue } from "../../ir/evaluation/evaluate.ts";
import { isGate, runsAlone } from "../../ir/plan/order.ts";
import type { Step } from "../../ir/plan/plan.ts";
import type { JobStep } from "../../ir/plan/steps.ts";
import { callOf, placementOf } from "./assignment.ts";
import { dropWork, endWork } from "./endings.ts";
import type { Transition } from "./events.ts";
import { openPhase } from "./phases.ts";
import { phasesOf } from "./queries.ts";
import { scopeAt, scopeOf, tryEvaluate } from "./scope.ts";
import { freeSlot, limitOf } from "./slots.ts";
import type { Frame, FrameFacts, PhaseRun, State } from "./state.ts";
import { append, at, fixed, List, sizeOf } from "./table.ts";

export function addFrame(transition: Transition, given: Omit<FrameFacts, "firstPhase">, priorWritesHash = ""): number {
  const { state } = transition;
  const facts = fixed({ ...given, firstPhase: sizeOf(state.phases) });
  const frame = append(state.frames, [
    { facts, opened: 0, live: 0, gated: false, priorWritesHash, lastWrite: -1, lost: false },
  ]);
  const runs = facts.workflow.phases.map(
    (spec): PhaseRun => ({
      facts: fixed({ spec, frame, rank: facts.rank + spec.rank }),
      status: "waiting",
      waits: 0,
      waiters: [],
      streams: [],
      items: List.EMPTY,
      complete: false,
      unended: 0,
      queue: List.EMPTY,
      active: 0,
      isReady: false,
      unstarted: 0,
      delivered: 0,
    }),
  );
  append(state.phases, runs);
  transition.agenda.push(["openPhases", frame]);
  return frame;
}

/** Opens phases in order as far as gates allow, and concludes the frame once all have settled. */
export function openPhases(transition: Transition, index: number): void {
  const { state } = transition;
  const frame = at(state.frames, index);
  const { workflow, firstPhase } = frame.facts;
  for (let spec = workflow.phases[frame.opened]; spec; spec = workflow.phases[frame.opened]) {
    if (frame.gated || (frame.live > 0 && runsAlone(spec, state.options))) return;
    frame.gated = isGate(spec, state.options);
    frame.live++;
    openPhase(transition, firstPhase + frame.opened++, frame);
  }
  if (frame.live > 0 || frame.conclusion) return;
  frame.conclusion = fixed(conclude(state, frame));
  transition.agenda.push(["returnCall", index]);
}

function conclude(state: State, frame: Frame): NonNullable<Frame["conclusion"]> {
  const { workflow } = frame.facts;
  const failed =
    frame.lost || frame.halted
      ? phasesOf(state, frame).find(({ verdict }) => verdict && verdict.kind !== "skipped")
      : undefined;
  const failure = failed && `Phase "${failed.facts.spec.id}" failed. ${failed.verdict?.reason}`;
  const values = tryEvaluate(() => {
    const value = (workflow.block ? evaluateResult : evaluateValue)(workflow.return, scopeOf(state, frame.facts));
    return { value, report: workflow.report ? evaluateValue(workflow.report, scopeOf(state, frame.facts)) : value };
  });
  if (values instanceof EvaluationError) return { value: null, report: null, failure: failure ?? values.message };
  return { ...values, failure };
}

/** Starts calls and blocks, and evaluates values. They hold no slot, so only their phase's own limit applies. */
export function startWithoutSlots(transition: Transition, index: number): void {
  const { plan, state } = transition;
  const run = at(state.phases, index);
  const { spec } = run.facts;
  const step = spec.step as Exclude<Step, JobStep>;
  const limit = limitOf(state, spec);
  for (let next = run.queue.at(0); next !== undefined && run.active < limit; next = run.queue.at(0)) {
    run.queue = run.queue.withoutFirst(1);
    const task = at(state.tasks, next);
    const { facts } = task;
    const scope = scopeAt(state, facts);
    const work = tryEvaluate(() =>
      step.form === "value" ? { result: evaluateResult(step.value, scope) } : callOf(plan, step, scope),
    );
    if (work instanceof EvaluationError) dropWork(transition, next, work.message);
    else if ("result" in work) endWork(transition, next, { outcome: { status: "completed", result: work.result } });
    else {
      run.active++;
      task.status = "running";
      const { trees, shares } = placementOf(task);
      const rank = run.facts.rank - work.workflow.phases.reduce((longest, phase) => Math.max(longest, phase.rank), 0);
      const frame = { ...work, caller: next, call: facts, rank, trees, shares };
      task.callee = addFrame(transition, frame, facts.context.priorWritesHash);
    }
  }
}

export function returnCall(transition: Transition, index: number): void {
  const { facts, conclusion, priorWritesHash, lastWrite } = at(transition.state.frames, index);
  if (facts.caller === undefined || !facts.call || !conclusion) return;
  const { context } = facts.call;
  freeSlot(transition, context);
  const message = `${facts.workflow.block ? "" : `The called workflow "${facts.workflow.name}" failed. `}${conclusion.failure}`;
  endWork(transition, facts.caller, {
    outcome: conclusion.failure
      ? { status: "dropped", problem: { code: "session", message, retryable: true } }
      : { status: "completed", result: conclusion.value },
    writeId: priorWritesHash === context.priorWritesHash ? undefined : priorWritesHash,
    lastWrite,
  });
}
