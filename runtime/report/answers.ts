import type { Json, JsonObject } from "../../ir/common/json.ts";
import { printAgentId } from "../identity/agent-id.ts";
import * as query from "../interpreter/queries.ts";
import type { State, Task } from "../interpreter/state.ts";

const jobsIn = (state: State): Task[] =>
  query.phasesOf(state).flatMap((run) => query.jobsOfPhase(state, run).map((job) => query.taskAt(state, job)));

/** The `changed` of a workflow test that goes as this run did. Absent if no job changed a file. */
export function changesOf(state: State): JsonObject | undefined {
  const entries = jobsIn(state).flatMap((task): [string, Json][] => {
    const { changed, changesUnknown } = query.endingOfJob(state, task)?.outcome ?? {};
    if (task.facts.resolves || !(changed?.length || changesUnknown)) return [];
    return [[printAgentId(task.facts.id), changesUnknown ? null : (changed ?? [])]];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The answers with which a workflow test goes as this run did. */
export function answersOf(state: State): JsonObject {
  const others = query.itemsWith(state, ({ form }) => form === "ask" || form === "apply");
  const entries = [...jobsIn(state), ...others].flatMap((task): [string, Json][] => {
    const outcome = query.endingOfJob(state, task)?.outcome;
    const id = printAgentId(task.facts.id);
    const isNeverAsked = task.facts.resolves !== undefined || task.delivery?.parcels.length === 0;
    if (!outcome || isNeverAsked) return [];
    if (outcome.status === "completed") return [[id, outcome.result]];
    const { problem, attempts = 0, model, thinkingLevel, usage } = outcome;
    const { code, message, retryable, transcriptTail } = problem;
    // Work that could not be evaluated is dropped again without an answer.
    const began =
      task.facts.context.step.form === "apply" ||
      (task.facts.context.step.form !== "ask" && !(query.jobOf(state, task) instanceof Error));
    return began
      ? [[id, { $drop: code, message, retryable, transcriptTail, attempts, model, thinkingLevel, usage } as JsonObject]]
      : [];
  });
  return Object.fromEntries(entries);
}
