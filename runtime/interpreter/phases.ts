import { digest } from "../../ir/common/json.ts";
import { EvaluationError, holds } from "../../ir/evaluation/evaluate.ts";
import type { Phase } from "../../ir/plan/plan.ts";
import { specialise } from "./assignment.ts";
import { expand } from "./expansion.ts";
import { attempt, itemsInOrder, NO_OUTPUTS, outputsOf, scopeOf } from "./scope.ts";
import type { Frame, Outputs, PhaseRun, PhaseVerdict, State, Turn } from "./state.ts";
import { at, fixed } from "./table.ts";

export function isPure({ options }: State, { purity }: Phase): boolean {
  return purity === "pure" || (purity === "sandboxed" && options.sandbox);
}

/** A phase has been let past the writers and gates before it, and now waits only for what it reads. */
export function openPhase(turn: Turn, index: number, frame: Frame): void {
  const run = at(turn.state.phases, index);
  const { spec } = run.facts;
  if (frame.halted) run.verdict = { kind: "skipped", reason: "An earlier `require` was false.", taints: false };
  else if (frame.lost && !isPure(turn.state, spec)) {
    run.verdict = { kind: "skipped", reason: "An earlier phase was lost.", taints: true };
  }
  for (const read of run.verdict ? [] : spec.reads) {
    const other = frame.facts.firstPhase + read;
    if (read !== spec.streamsFrom && other !== index) waitFor(turn, index, other);
  }
  if (run.waits === 0) turn.agenda.push([run.verdict ? "settlePhase" : "beginPhase", index]);
}

function waitFor({ state }: Turn, index: number, other: number): void {
  const awaited = at(state.phases, other);
  if (awaited.status === "settled") return;
  awaited.waiters.push(index);
  at(state.phases, index).waits++;
}

export function beginPhase(turn: Turn, index: number): void {
  const { state } = turn;
  const run = at(state.phases, index);
  const { spec } = run.facts;
  const frame = at(state.frames, run.facts.frame);
  const source = spec.streamsFrom === undefined ? undefined : frame.facts.firstPhase + spec.streamsFrom;
  const streaming = source !== undefined && at(state.phases, source).status !== "settled";
  const obstacle = obstacleTo(state, frame, spec);
  if (obstacle && streaming) {
    // The source may yet be lost, and then this phase's readers are skipped too.
    waitFor(turn, index, source);
    return;
  }
  run.verdict = obstacle;
  if (!obstacle) {
    run.status = "running";
    const step = spec.kind === "fanout" ? specialise(spec.step, scopeOf(state, frame.facts)) : spec.step;
    run.site = fixed({ phase: index, spec, frame: frame.facts, step, after: frame.epoch });
    if (streaming) at(state.phases, source).streams.push(index);
    expand(turn, index);
  }
  if (!streaming) closeItems(turn, index, run);
}

function obstacleTo(state: State, frame: Frame, { reads, when }: Phase): PhaseVerdict | undefined {
  const tainted = reads
    .map((read) => at(state.phases, frame.facts.firstPhase + read))
    .find((run) => run.status === "settled" && run.verdict?.taints);
  if (tainted) return skippedFor(tainted);
  const condition = !when || attempt(() => holds(when, scopeOf(state, frame.facts)));
  if (condition instanceof EvaluationError) return { kind: "broken", reason: condition.message, taints: true };
  return condition ? undefined : { kind: "skipped", reason: `${when?.text} is false.`, taints: false };
}

function skippedFor({ facts, verdict }: PhaseRun): PhaseVerdict {
  const fate = verdict?.kind === "skipped" ? "was skipped after a loss" : "was lost";
  return { kind: "skipped", reason: `It reads "${facts.spec.id}", which ${fate}.`, taints: true };
}

function closeItems(turn: Turn, index: number, run: PhaseRun): void {
  run.complete = true;
  if (run.unended === 0) turn.agenda.push(["settlePhase", index]);
}

export function settlePhase(turn: Turn, index: number): void {
  const { state } = turn;
  const run = at(state.phases, index);
  const { spec } = run.facts;
  const frame = at(state.frames, run.facts.frame);
  run.status = "settled";
  if (run.verdict) run.outputs = fixed(NO_OUTPUTS);
  else {
    const items = itemsInOrder(state, run);
    run.outputs = fixed(outputsOf(run, items));
    const wrote = spec.step.writes.kind !== "nothing" || spec.isolation || spec.step.form === "call";
    const stamps = wrote ? items.flatMap(({ task }) => task.ending?.stamp || []) : [];
    if (stamps.length > 0) frame.epoch = digest(`${frame.epoch}:${stamps.sort()}`);
    run.verdict = judge(state, frame, spec, run.outputs);
  }
  frame.halted ||= run.verdict?.kind === "unmet";
  frame.lost ||= run.verdict?.taints === true;

  for (const waiter of run.waiters) {
    if (--at(state.phases, waiter).waits === 0) turn.agenda.push(["beginPhase", waiter]);
  }
  for (const stream of run.streams) {
    const downstream = at(state.phases, stream);
    if (run.verdict?.taints) downstream.verdict = skippedFor(run);
    closeItems(turn, stream, downstream);
  }
  frame.live--;
  if (index === frame.facts.firstPhase + frame.opened - 1) frame.gated = false;
  turn.agenda.push(["openPhases", run.facts.frame]);
}

function judge(state: State, frame: Frame, spec: Phase, { results, failures }: Outputs): PhaseVerdict | undefined {
  const lost = results.length > 0 && failures.length === results.length && !spec.recovers && !spec.failuresRead;
  const { require } = spec;
  const met = !require || attempt(() => holds(require, scopeOf(state, frame.facts)));
  const loss =
    lost &&
    `${results.length > 1 ? `All ${results.length} items were` : "Its item was"} dropped (${failures[0]?.code}: ${failures[0]?.message})`;
  if (met === true) return loss ? { kind: "lost", reason: loss, taints: true } : undefined;
  const reason = met ? met.message : `It requires ${require?.text}, which is false.`;
  return { kind: "unmet", reason: loss ? `${reason} ${loss}` : reason, taints: lost };
}
