// The life of a phase: it is opened, begins once what it reads has settled, and settles when its last item ends.

import { EvaluationError, holds } from "../../ir/evaluation/evaluate.ts";
import { awaitedReads, isPure } from "../../ir/plan/order.ts";
import type { Phase } from "../../ir/plan/plan.ts";
import { isCall } from "../../ir/plan/steps.ts";
import { withWrites } from "../identity/hashes.ts";
import { specialise } from "./assignment.ts";
import type { Transition } from "./events.ts";
import { expand } from "./expansion.ts";
import { itemsInOrder, NO_OUTPUTS, outputsOf } from "./outputs.ts";
import { scopeOf, tryEvaluate } from "./scope.ts";
import type { Frame, Outputs, PhaseRun, PhaseVerdict, State, Task } from "./state.ts";
import { at, fixed } from "./table.ts";

const skipped = (reason: string, skipsReaders: boolean): PhaseVerdict => ({ kind: "skipped", reason, skipsReaders });

/** The phase has passed the gates before it, and now waits only for what it reads. */
export function openPhase(transition: Transition, index: number, frame: Frame): void {
  const { state, agenda } = transition;
  const run = at(state.phases, index);
  const { spec } = run.facts;
  if (frame.halted) run.verdict = skipped("An earlier `require` was false.", false);
  else if (frame.lost && !isPure(spec, state.options)) run.verdict = skipped("An earlier phase was lost.", true);
  else for (const read of awaitedReads(spec)) waitFor(state, index, frame.facts.firstPhase + read);
  if (run.waits === 0) agenda.push([run.verdict ? "settlePhase" : "beginPhase", index]);
}

function waitFor(state: State, index: number, other: number): void {
  const awaited = at(state.phases, other);
  if (awaited.status === "settled") return;
  awaited.waiters.push(index);
  at(state.phases, index).waits++;
}

export function beginPhase(transition: Transition, index: number): void {
  const { state } = transition;
  const run = at(state.phases, index);
  const { spec } = run.facts;
  const frame = at(state.frames, run.facts.frame);
  const source = spec.streamsFrom === undefined ? undefined : frame.facts.firstPhase + spec.streamsFrom;
  const streaming = source !== undefined && at(state.phases, source).status !== "settled";
  const obstacle = obstacleTo(state, frame, spec);
  if (obstacle && streaming) {
    // The source may yet be lost, and then this phase's readers are skipped too.
    waitFor(state, index, source);
    return;
  }
  run.verdict = obstacle;
  if (!obstacle) {
    run.status = "running";
    const step = spec.kind === "fanout" ? specialise(spec.step, scopeOf(state, frame.facts)) : spec.step;
    run.context = fixed({ phase: index, spec, frame: frame.facts, step, priorWritesHash: frame.priorWritesHash });
    if (streaming) at(state.phases, source).streams.push(index);
    expand(transition, run.context);
  }
  if (!streaming) closeItems(transition, index, run);
}

/** Why the phase does not run, if it does not. */
function obstacleTo(state: State, frame: Frame, { reads, when }: Phase): PhaseVerdict | undefined {
  const unusable = reads
    .map((read) => at(state.phases, frame.facts.firstPhase + read))
    .find((run) => run.status === "settled" && run.verdict?.skipsReaders);
  if (unusable) return skippedFor(unusable);
  const condition = !when || tryEvaluate(() => holds(when, scopeOf(state, frame.facts)));
  if (condition instanceof EvaluationError) return { kind: "broken", reason: condition.message, skipsReaders: true };
  return condition ? undefined : skipped(`${when?.text} is false.`, false);
}

function skippedFor({ facts, verdict }: PhaseRun): PhaseVerdict {
  const fate = verdict?.kind === "skipped" ? "was skipped after a loss" : "was lost";
  return skipped(`It reads "${facts.spec.id}", which ${fate}.`, true);
}

/** No more items will come. */
function closeItems({ agenda }: Transition, index: number, run: PhaseRun): void {
  run.complete = true;
  if (run.unended === 0) agenda.push(["settlePhase", index]);
}

export function settlePhase(transition: Transition, index: number): void {
  const { state, agenda } = transition;
  const run = at(state.phases, index);
  const { spec } = run.facts;
  const frame = at(state.frames, run.facts.frame);
  run.status = "settled";
  if (run.verdict) run.outputs = fixed(NO_OUTPUTS);
  else {
    const items = itemsInOrder(state, run);
    run.outputs = fixed(outputsOf(items));
    if (spec.step.writes.kind !== "nothing" || spec.isolation || isCall(spec.step)) noteWrites(frame, items);
    run.verdict = judge(state, frame, spec, run.outputs);
  }
  frame.halted ||= run.verdict?.kind === "unmet";
  frame.lost ||= run.verdict?.skipsReaders === true;

  for (const waiter of run.waiters) if (--at(state.phases, waiter).waits === 0) agenda.push(["beginPhase", waiter]);
  for (const stream of run.streams) {
    const downstream = at(state.phases, stream);
    if (run.verdict?.skipsReaders) downstream.verdict = skippedFor(run);
    closeItems(transition, stream, downstream);
  }
  frame.live--;
  if (index === frame.facts.firstPhase + frame.opened - 1) frame.gated = false;
  agenda.push(["openPhases", run.facts.frame]);
}

function noteWrites(frame: Frame, items: { task: Task }[]): void {
  const endings = items.flatMap(({ task }) => task.ending ?? []);
  const writeIds = endings.flatMap(({ writeId }) => writeId ?? []);
  frame.priorWritesHash = withWrites(frame.priorWritesHash, writeIds);
  frame.lastWrite = endings.reduce((latest, { lastWrite = -1 }) => Math.max(latest, lastWrite), frame.lastWrite);
}

/** Whether a phase that ran was lost or its `require` was false. */
function judge(state: State, frame: Frame, spec: Phase, { results, failures }: Outputs): PhaseVerdict | undefined {
  const lost = results.length > 0 && failures.length === results.length && !spec.recovers && !spec.failuresRead;
  const { require } = spec;
  const met = !require || tryEvaluate(() => holds(require, scopeOf(state, frame.facts)));
  const subject = results.length > 1 ? `All ${results.length} items were` : "Its item was";
  const loss = lost && `${subject} dropped (${failures[0]?.code}: ${failures[0]?.message})`;
  if (met === true) return loss ? { kind: "lost", reason: loss, skipsReaders: true } : undefined;
  const reason = met ? met.message : `It requires ${require?.text}, which is false.`;
  return { kind: "unmet", reason: loss ? `${reason} ${loss}` : reason, skipsReaders: lost };
}
