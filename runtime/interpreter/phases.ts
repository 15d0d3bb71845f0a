// The life of a phase: it is opened, begins once what it reads has settled, and settles when its last item ends.

import { isJsonObject } from "../../ir/common/json.ts";
import { EvaluationError, holds, render, type Scope } from "../../ir/evaluation/evaluate.ts";
import { awaitedReads, isPure } from "../../ir/plan/order.ts";
import type { Phase } from "../../ir/plan/plan.ts";
import { withWrites } from "../identity/hashes.ts";
import { mayWrite, specialise } from "./assignment.ts";
import { changedBy } from "./changes.ts";
import type { Transition } from "./events.ts";
import { closeItems, expand } from "./expansion.ts";
import { itemsInOrder, NO_OUTPUTS, outputsOf } from "./outputs.ts";
import { scopeOf, tryEvaluate } from "./scope.ts";
import type { Frame, Outputs, PhaseRun, PhaseVerdict, State, Task } from "./state.ts";
import { at, fixed } from "./table.ts";
import { isDone } from "./turns.ts";

const skipped = (reason: string, skipsReaders: boolean): PhaseVerdict => ({ kind: "skipped", reason, skipsReaders });

/** The phase has passed the gates before it, and now waits only for what it reads. */
export function openPhase(transition: Transition, index: number, frame: Frame): void {
  const { state, agenda } = transition;
  const run = at(state.phases, index);
  const { spec } = run.facts;
  if (frame.halted) run.verdict = skipped(frame.halted, false);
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
    if (streaming) at(state.phases, source).streams.push(index);
    const context = { phase: index, spec, frame: frame.facts, step, priorWritesHash: frame.priorWritesHash };
    expand(transition, run, context, streaming);
  }
  if (!streaming && !run.context?.turns) closeItems(transition, index);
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

export function settlePhase(transition: Transition, index: number): void {
  const { state, agenda } = transition;
  const run = at(state.phases, index);
  const { spec } = run.facts;
  const frame = at(state.frames, run.facts.frame);
  run.status = "settled";
  if (run.verdict) run.outputs = fixed(NO_OUTPUTS);
  else {
    const items = itemsInOrder(state, run);
    const outputs = { ...outputsOf(items), changed: changedBy(state, items) };
    const lastRound = spec.kind === "repeat" ? items.at(-1) : undefined;
    const done = lastRound && isDone(state, lastRound.task);
    run.outputs = fixed(
      lastRound ? { ...outputs, last: outputs.results.at(-1) ?? null, done: done === true } : outputs,
    );
    if (mayWrite(spec)) noteWrites(frame, items);
    run.verdict = judge(scopeOf(state, frame.facts), spec, outputs, done);
  }
  if (run.verdict?.kind === "unmet") frame.halted ??= haltedBy(spec, run.outputs);
  frame.lost ||= run.verdict?.skipsReaders === true;

  for (const waiter of run.waiters) if (--at(state.phases, waiter).waits === 0) agenda.push(["beginPhase", waiter]);
  for (const stream of run.streams) {
    if (run.verdict?.skipsReaders) at(state.phases, stream).verdict = skippedFor(run);
    closeItems(transition, stream);
  }
  frame.live--;
  if (index === frame.facts.firstPhase + frame.opened - 1) frame.gated = false;
  agenda.push(["openPhases", run.facts.frame]);
}

function haltedBy({ mustBeApproved }: Phase, { done }: Outputs): string {
  if (done === false) return "An earlier repeat did not finish.";
  return mustBeApproved ? "An earlier question was not approved." : "An earlier `require` was false.";
}

function noteWrites(frame: Frame, items: { task: Task }[]): void {
  const endings = items.flatMap(({ task }) => task.ending ?? []);
  const writeIds = endings.flatMap(({ writeId }) => writeId ?? []);
  frame.priorWritesHash = withWrites(frame.priorWritesHash, writeIds);
  frame.lastWrite = endings.reduce((latest, { lastWrite = -1 }) => Math.max(latest, lastWrite), frame.lastWrite);
}

/** Whether a phase that ran was lost, or did not meet its `require` or finish its rounds. */
function judge(
  scope: Scope,
  spec: Phase,
  outputs: Outputs,
  done?: boolean | EvaluationError,
): PhaseVerdict | undefined {
  const { results, failures } = outputs;
  const lost = results.length > 0 && failures.length === results.length && !spec.recovers && !spec.failuresRead;
  const items = results.length > 1 ? `All ${results.length} items were` : "Its item was";
  const subject = spec.kind === "repeat" ? `Round ${results.length} was` : items;
  const drop = `${subject} dropped (${failures[0]?.code}: ${failures[0]?.message})`;
  const unmet = (reason: string): PhaseVerdict => ({ kind: "unmet", reason, skipsReaders: lost });
  if (done instanceof EvaluationError) return unmet(done.message);
  if (spec.mustFinish && !done) {
    const ranOut = `${spec.until?.text} is still false after round ${results.length}, its last.`;
    return unmet(failures.length > 0 ? drop : otherwiseOf(spec, scope, ranOut));
  }
  const refusal =
    spec.mustBeApproved && outputs.completed.find(({ result }) => isJsonObject(result) && !result.approved);
  if (refusal) return unmet(otherwiseOf(spec, scope, refusalOf(refusal)));
  if (spec.mustBeApproved && failures.length > 0)
    return unmet(`${failures[0]?.agentId} could not be asked. ${failures[0]?.message}`);
  const { require } = spec;
  const met = !require || tryEvaluate(() => holds(require, scope));
  if (met === true) return lost ? { kind: "lost", reason: drop, skipsReaders: true } : undefined;
  const reason = met ? met.message : otherwiseOf(spec, scope, `It requires ${require?.text}, which is false.`);
  return unmet(lost ? `${reason} ${drop}` : reason);
}

function refusalOf({ agentId, result }: Outputs["completed"][number]): string {
  const note = isJsonObject(result) && result.note;
  return `A person did not approve ${agentId}${note ? `: ${note}` : "."}`;
}

/** The author's message for a failed phase, if there is one and it gives any text. */
function otherwiseOf({ otherwise = [] }: Phase, scope: Scope, usual: string): string {
  const message = tryEvaluate(() => render(otherwise, scope));
  return message instanceof EvaluationError ? `${usual} ${message.message}` : message || usual;
}
