// The life of a frame: a workflow or block begins, opens its phases in order, and returns its value to its caller.

import { isJsonObject } from "../../ir/common/json.ts";
import { EvaluationError, evaluateResult, evaluateValue } from "../../ir/evaluation/evaluate.ts";
import { isGate, runsAlone } from "../../ir/plan/order.ts";
import { placementOf } from "./assignment.ts";
import { endWork } from "./endings.ts";
import type { Transition } from "./events.ts";
import { openPhase } from "./phases.ts";
import { phasesOf } from "./queries.ts";
import { scopeOf, tryEvaluate } from "./scope.ts";
import { freeSlot } from "./slots.ts";
import { type Frame, type FrameFacts, newPhaseRun, type PhaseRun, type State, type Task } from "./state.ts";
import { append, at, fixed, sizeOf } from "./table.ts";

const OUTPUT_SHOWN = 1000;

export function addFrame(transition: Transition, given: Omit<FrameFacts, "firstPhase">, priorWritesHash = ""): number {
  const { state } = transition;
  const facts = fixed({ ...given, firstPhase: sizeOf(state.phases) });
  const frame = append(state.frames, [
    { facts, opened: 0, live: 0, gated: false, priorWritesHash, lastWrite: -1, lost: false },
  ]);
  const runs = facts.workflow.phases.map((spec) => newPhaseRun({ spec, frame, rank: facts.rank + spec.rank }));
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
  const failure =
    failed &&
    `Phase "${failed.facts.spec.id}" failed. ${failed.verdict?.reason}${frame.facts.call ? outputOf(failed) : ""}`;
  const values = tryEvaluate(() => {
    const value = (workflow.block ? evaluateResult : evaluateValue)(workflow.return, scopeOf(state, frame.facts));
    return { value, report: workflow.report ? evaluateValue(workflow.report, scopeOf(state, frame.facts)) : value };
  });
  if (values instanceof EvaluationError) return { value: null, report: null, failure: failure ?? values.message };
  return { ...values, failure };
}

/** The end of what the phase's last failed command printed. A caller cannot read that from inside a call. */
function outputOf({ outputs }: PhaseRun): string {
  const failed = outputs?.results
    .filter(isJsonObject)
    .findLast(({ ok, exitCode }) => ok === false && exitCode !== undefined);
  const streams = [failed?.stdout, failed?.stderr].flatMap((text) => (typeof text === "string" && text.trim()) || []);
  const ends = streams.map((text) =>
    text.length > OUTPUT_SHOWN ? `…${text.slice(-OUTPUT_SHOWN).toWellFormed()}` : text,
  );
  return failed ? [` The command exited with ${failed.exitCode}.`, ...ends].join("\n") : "";
}

/** Opens the frame of an item's call or block. */
export function startCall(
  transition: Transition,
  index: number,
  task: Task,
  call: Pick<FrameFacts, "workflow" | "args">,
): void {
  const { facts } = task;
  const { trees, shares } = placementOf(task);
  const longest = call.workflow.phases.reduce((most, phase) => Math.max(most, phase.rank), 0);
  const rank = at(transition.state.phases, facts.context.phase).facts.rank - longest;
  task.callee = addFrame(
    transition,
    { ...call, caller: index, call: facts, rank, trees, shares },
    facts.context.priorWritesHash,
  );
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
