// Turns a phase's items into the `results`, `completed` and `failures` that later phases read.

import type { Json } from "../../ir/common/json.ts";
import type { Item } from "../../ir/evaluation/items.ts";
import type { Failure, Settled } from "../contracts/job.ts";
import { printAgentId } from "../identity/agent-id.ts";
import type { Ending, Outputs, PhaseRun, State, Task } from "./state.ts";
import { at } from "./table.ts";

export const NO_OUTPUTS: Outputs = { results: [], result: null, completed: [], failures: [], changed: [] };

/** Streamed items are found in the order of events, so this is the only order that anyone sees. */
export function itemsInOrder(state: State, run: PhaseRun): { index: number; task: Task }[] {
  const items = run.items.first().map((index) => ({ index, task: at(state.tasks, index) }));
  if (run.facts.spec.streamsFrom === undefined) return items;
  return items.sort((a, b) => comparePositions(a.task.facts.item, b.task.facts.item));
}

function comparePositions({ position: a }: Item, { position: b }: Item): number {
  const depth = a.findIndex((index, level) => index !== b[level]);
  return (a[depth] ?? 0) - (b[depth] ?? 0);
}

/** Undefined until the task has ended, and its worktree has been delivered. */
export function outcomeOf({ status, ending }: Task): Settled | undefined {
  return status === "ended" ? ending?.outcome : undefined;
}

export function completedEntry(
  { facts, ending }: Pick<Task, "facts" | "ending">,
  result: Json,
): Outputs["completed"][number] {
  const agentId = printAgentId(facts.id);
  const entry = facts.id.position ? { agentId, item: facts.item.value, result } : { agentId, result };
  return ending?.held ? { ...entry, ...ending.held } : entry;
}

/** Null for work that was dropped. */
export function resultOf({ outcome }: Ending): Json {
  return outcome.status === "completed" ? outcome.result : null;
}

/** Of a phase that has not settled, only the ended items have entries, and `changed` is not known. */
export function outputsOf(items: { task: Task }[]): Outputs {
  const outputs: Outputs = { results: [], result: null, completed: [], failures: [], changed: null };
  for (const [index, { task }] of items.entries()) {
    const outcome = outcomeOf(task);
    outputs.results.push(outcome?.status === "completed" ? outcome.result : null);
    if (outcome?.status === "completed") outputs.completed.push(completedEntry(task, outcome.result));
    else if (outcome) outputs.failures.push(failureEntry(task, index, outcome));
  }
  outputs.result = outputs.results[0] ?? null;
  return outputs;
}

export function failureEntry({ facts }: Task, index: number, outcome: Settled & { status: "dropped" }): Failure {
  const { code, message, retryable, transcriptTail } = outcome.problem;
  const { attempts = 0, model, thinkingLevel, usage } = outcome;
  return {
    agentId: printAgentId(facts.id),
    index,
    ...(facts.id.position && { item: facts.item.value }),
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
