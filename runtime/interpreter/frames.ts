import { EvaluationError, evaluateValue } from "../../ir/evaluation/evaluate.ts";
import type { Workflow } from "../../ir/plan/plan.ts";
import { callOf, placementOf } from "./assignment.ts";
import { endWork } from "./endings.ts";
import { isPure, openPhase } from "./phases.ts";
import { attempt, phasesOf, scopeOf, sessionDrop } from "./scope.ts";
import { freeSlot } from "./slots.ts";
import type { Frame, FrameFacts, PhaseRun, State, Turn } from "./state.ts";
import { append, at, fixed, peek, sizeOf } from "./table.ts";

export function addFrame(turn: Turn, facts: Omit<FrameFacts, "firstPhase">, epoch: string): number {
  const { state } = turn;
  const fixedFacts = fixed({ ...facts, firstPhase: sizeOf(state.phases) });
  const frame = append(state.frames, [
    { facts: fixedFacts, opened: 0, live: 0, gated: false, epoch, lost: false, halted: false },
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
      listed: false,
      delivered: 0,
    }),
  );
  append(state.phases, runs);
  turn.agenda.push(["openPhases", frame]);
  return frame;
}

/** Lets phases in, in order. A phase that is not pure runs alone, and a `require` holds back all that follow. */
export function openPhases(turn: Turn, index: number): void {
  const { state } = turn;
  const frame = at(state.frames, index);
  const { workflow, firstPhase, caller } = frame.facts;
  for (let spec = workflow.phases[frame.opened]; spec; spec = workflow.phases[frame.opened]) {
    const alone = state.options.sequential || !isPure(state, spec);
    if (frame.gated || (alone && frame.live > 0)) return;
    frame.gated = alone || spec.require !== undefined;
    frame.live++;
    openPhase(turn, firstPhase + frame.opened++, frame);
  }
  if (frame.live > 0 || frame.conclusion) return;
  frame.conclusion = fixed(conclude(state, frame));
  if (caller !== undefined) turn.agenda.push(["returnCall", index]);
}

function conclude(state: State, frame: Frame): NonNullable<Frame["conclusion"]> {
  const { workflow } = frame.facts;
  const failed =
    frame.lost || frame.halted
      ? phasesOf(state, frame).find(({ verdict }) => verdict && verdict.kind !== "skipped")
      : undefined;
  const failure = failed && `Phase "${failed.facts.spec.id}" failed. ${failed.verdict?.reason}`;
  const values = attempt(() => {
    const value = evaluateValue(workflow.return, scopeOf(state, frame.facts));
    return { value, report: workflow.report ? evaluateValue(workflow.report, scopeOf(state, frame.facts)) : value };
  });
  if (values instanceof EvaluationError) return { value: null, report: null, failure: failure ?? values.message };
  return { ...values, failure };
}

/** A call holds no slot. Only worktrees are rationed by the run's limit, as each open call keeps one on disk. */
export function startCalls(turn: Turn, index: number): void {
  const { plan, state } = turn;
  const run = at(state.phases, index);
  const { spec, rank } = run.facts;
  const { step } = spec;
  const caller = at(state.frames, run.facts.frame);
  const limit = Math.min(
    spec.concurrency ?? Number.POSITIVE_INFINITY,
    spec.isolation ? state.options.concurrency : Number.POSITIVE_INFINITY,
  );
  for (
    let next = peek(run.queue);
    next !== undefined && run.active < limit && step.form === "call";
    next = peek(run.queue)
  ) {
    run.queue.head++;
    const task = at(state.tasks, next);
    const { id, item, identity = "" } = task.facts;
    const call = attempt(() => callOf(plan, step, scopeOf(state, caller.facts, item.value)));
    if (call instanceof EvaluationError) {
      endWork(turn, next, { outcome: sessionDrop(call.message), stamp: "" });
      continue;
    }
    run.active++;
    task.status = "running";
    const { trees, shares } = placementOf(state, task);
    const names = { prefix: `${id}/`, path: `${caller.facts.path}${spec.id}/` };
    const facts = { ...call, ...names, caller: next, rank: rank - lengthOf(call.workflow), identity, trees, shares };
    task.callee = addFrame(turn, facts, caller.epoch);
  }
}

function lengthOf({ phases }: Workflow): number {
  return phases.reduce((longest, { rank }) => Math.max(longest, rank), 0);
}

export function returnCall(turn: Turn, index: number): void {
  const { facts, conclusion, epoch } = at(turn.state.frames, index);
  if (facts.caller === undefined || !conclusion) return;
  const { site } = at(turn.state.tasks, facts.caller).facts;
  freeSlot(turn, site);
  const message = `The called workflow "${facts.workflow.name}" failed. ${conclusion.failure}`;
  endWork(turn, facts.caller, {
    outcome: conclusion.failure
      ? { status: "dropped", problem: { code: "session", message, retryable: true } }
      : { status: "completed", result: conclusion.value },
    stamp: epoch === site.after ? "" : epoch,
  });
}
