// The life of a frame: a workflow begins, opens its phases in order, and returns its value to its caller.

import { EvaluationError, evaluateValue } from "../../ir/evaluation/evaluate.ts";
import { isGate, runsAlone } from "../../ir/plan/order.ts";
import type { CallStep } from "../../ir/plan/plan.ts";
import { callOf, placementOf } from "./assignment.ts";
import { dropWork, endWork } from "./endings.ts";
import type { Transition } from "./events.ts";
import { openPhase } from "./phases.ts";
import { phasesOf } from "./queries.ts";
import { scopeOf, tryEvaluate } from "./scope.ts";
import { freeSlot, limitOf } from "./slots.ts";
import type { Frame, FrameFacts, PhaseRun, State } from "./state.ts";
import { append, at, fixed, peek, sizeOf } from "./table.ts";

export function addFrame(transition: Transition, given: Omit<FrameFacts, "firstPhase">, priorWritesHash = ""): number {
  const { state } = transition;
  const facts = fixed({ ...given, firstPhase: sizeOf(state.phases) });
  const frame = append(state.frames, [
    { facts, opened: 0, live: 0, gated: false, priorWritesHash, lastWrite: -1, lost: false, halted: false },
  ]);
  const runs = facts.workflow.phases.map(
    (spec): PhaseRun => ({
      facts: fixed({ spec, frame, rank: facts.rank + spec.rank }),
      status: "waiting",
      waits: 0,
      waiters: [],
      streams: [],
      items: [],
      complete: false,
      unended: 0,
      queue: { entries: [], head: 0, tail: 0 },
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
    const value = evaluateValue(workflow.return, scopeOf(state, frame.facts));
    return { value, report: workflow.report ? evaluateValue(workflow.report, scopeOf(state, frame.facts)) : value };
  });
  if (values instanceof EvaluationError) return { value: null, report: null, failure: failure ?? values.message };
  return { ...values, failure };
}

/** A call holds no slot, so only its phase's own limit applies. */
export function startCalls(transition: Transition, index: number): void {
  const { plan, state } = transition;
  const run = at(state.phases, index);
  const { spec } = run.facts;
  const limit = limitOf(state, spec);
  for (let next = peek(run.queue); next !== undefined && run.active < limit; next = peek(run.queue)) {
    run.queue.head++;
    const task = at(state.tasks, next);
    const { item, context } = task.facts;
    const call = tryEvaluate(() => callOf(plan, spec.step as CallStep, scopeOf(state, context.frame, item.value)));
    if (call instanceof EvaluationError) {
      dropWork(transition, next, call.message);
      continue;
    }
    run.active++;
    task.status = "running";
    const { trees, shares } = placementOf(state, task);
    const rank = run.facts.rank - call.workflow.phases.reduce((longest, phase) => Math.max(longest, phase.rank), 0);
    task.callee = addFrame(transition, { ...call, caller: next, rank, trees, shares }, context.priorWritesHash);
  }
}

export function returnCall(transition: Transition, index: number): void {
  const { facts, conclusion, priorWritesHash, lastWrite } = at(transition.state.frames, index);
  if (facts.caller === undefined || !conclusion) return;
  const { context } = at(transition.state.tasks, facts.caller).facts;
  freeSlot(transition, context);
  const message = `The called workflow "${facts.workflow.name}" failed. ${conclusion.failure}`;
  endWork(transition, facts.caller, {
    outcome: conclusion.failure
      ? { status: "dropped", problem: { code: "session", message, retryable: true } }
      : { status: "completed", result: conclusion.value },
    writeId: priorWritesHash === context.priorWritesHash ? undefined : priorWritesHash,
    lastWrite,
  });
}
