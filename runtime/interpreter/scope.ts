import type { Json } from "../../ir/common/json.ts";
import { EvaluationError, type Scope } from "../../ir/evaluation/evaluate.ts";
import type { Item } from "../../ir/evaluation/items.ts";
import type { Failure } from "../contracts/job.ts";
import type { Frame, FrameFacts, Outputs, PhaseRun, Settled, State, Task } from "./state.ts";
import { at } from "./table.ts";

export const NO_OUTPUTS: Outputs = { results: [], result: null, completed: [], failures: [] };

export function scopeOf(state: State, { args, firstPhase }: FrameFacts, item: Json = null): Scope {
  return (root) => {
    if (root === "item") return item;
    return root === "args" ? args : (at(state.phases, firstPhase + root).outputs ?? NO_OUTPUTS);
  };
}

/** Gives an evaluation's error as a value, since the run goes on after it. */
export function attempt<T>(evaluation: () => T): T | EvaluationError {
  try {
    return evaluation();
  } catch (error) {
    if (error instanceof EvaluationError) return error;
    if (error instanceof RangeError && error.message === "Invalid string length")
      return new EvaluationError(
        "The inserted values are more than one text can hold. Insert less, as with `| chunk N`.",
      );
    throw error;
  }
}

export function sessionDrop(message: string): Settled {
  return { status: "dropped", problem: { code: "session", message, retryable: false } };
}

export function phasesOf(state: State, { facts }: Frame): PhaseRun[] {
  return facts.workflow.phases.map((_, index) => at(state.phases, facts.firstPhase + index));
}

/** Streamed items are found in the order of events, so this is the only order that anyone sees. */
export function itemsInOrder(state: State, run: PhaseRun): { index: number; task: Task }[] {
  const items = run.items.flat().map((index) => ({ index, task: at(state.tasks, index) }));
  if (run.facts.spec.streamsFrom === undefined) return items;
  return items.sort((a, b) => comparePositions(a.task.facts.item, b.task.facts.item));
}

function comparePositions({ position: a }: Item, { position: b }: Item): number {
  const depth = a.findIndex((index, level) => index !== b[level]);
  return depth < 0 ? 0 : (a[depth] ?? 0) - (b[depth] ?? 0);
}

export function completedEntry(run: PhaseRun, { facts }: Task, result: Json): Outputs["completed"][number] {
  const agentId = facts.id;
  return run.facts.spec.kind === "single" ? { agentId, result } : { agentId, item: facts.item.value, result };
}

/** Of a phase that has not settled, only the ended items have entries in `completed` and `failures`. */
export function outputsOf(run: PhaseRun, items: { task: Task }[]): Outputs {
  const outputs: Outputs = { results: [], result: null, completed: [], failures: [] };
  for (const [index, { task }] of items.entries()) {
    const outcome = task.status === "ended" ? task.ending?.outcome : undefined;
    outputs.results.push(outcome?.status === "completed" ? outcome.result : null);
    if (outcome?.status === "completed") outputs.completed.push(completedEntry(run, task, outcome.result));
    else if (outcome) outputs.failures.push(failureEntry(run, task, index, outcome));
  }
  outputs.result = outputs.results[0] ?? null;
  return outputs;
}

function failureEntry(
  run: PhaseRun,
  { facts }: Task,
  index: number,
  outcome: Settled & { status: "dropped" },
): Failure {
  const { code, message, retryable, transcriptTail } = outcome.problem;
  const { attempts = 0, model, thinkingLevel, usage } = outcome;
  return {
    agentId: facts.id,
    index,
    ...(run.facts.spec.kind === "fanout" && { item: facts.item.value }),
    code,
    message,
    retryable,
    attempts,
    ...(model && { model }),
    ...(thinkingLevel && { thinkingLevel }),
    ...(usage && { usage }),
    ...(transcriptTail && { transcriptTail }),
  };
}
