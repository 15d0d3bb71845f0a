import { isJsonObject, type Json } from "../../ir/common/json.ts";
import type { RunRecord, RunStatus } from "../contracts/record.ts";
import { itemsInOrder, outputsOf, phasesOf } from "../interpreter/scope.ts";
import type { Frame, PhaseRun, State, Task } from "../interpreter/state.ts";
import { at } from "../interpreter/table.ts";

/** The status of a run in which nothing more will happen. */
export function outcomeOf(state: State, dropped: RunRecord["dropped"]): { status: RunStatus; reason?: string } {
  const { conclusion } = at(state.frames, 0);
  if (!conclusion) return state.stop ?? { status: "paused", reason: "The run stopped with work left to do." };
  if (conclusion.failure) return { status: "failed", reason: conclusion.failure };
  return { status: dropped.every(({ redone }) => redone) ? "completed" : "partial" };
}

/** Every dropped item of a frame and its callees, in phase and item order. */
export function dropsOf(state: State, frame: Frame = at(state.frames, 0), callerRedone = false): RunRecord["dropped"] {
  const redone = redoneIn(state, frame);
  return phasesOf(state, frame).flatMap((run) => {
    const { failures } = run.outputs ?? outputsOf(run, itemsInOrder(state, run));
    const own = failures.map((failure) => ({ ...failure, redone: callerRedone || redone.has(failure.agentId) }));
    if (run.facts.spec.step.form !== "call") return own;
    const inner = itemsInOrder(state, run).flatMap(({ task: { callee, facts } }) =>
      callee === undefined ? [] : dropsOf(state, at(state.frames, callee), callerRedone || redone.has(facts.id)),
    );
    return [...inner, ...own];
  });
}

/** The ids of the frame's dropped items whose work a recovery with the same schema has done. */
export function redoneIn(state: State, frame: Frame): Set<string> {
  const recoveries = phasesOf(state, frame)
    .filter(({ facts }) => facts.spec.recovers?.sameSchema)
    .map((run) => itemsInOrder(state, run).map(({ task }) => ({ task, covers: coveredBy(state, frame, run, task) })));
  const redone = new Set<string>();
  // Backwards, since a recovery may itself be recovered.
  for (const items of recoveries.toReversed()) {
    const undone = new Set(
      items.flatMap(({ task, covers }) => (isCompleted(task) || redone.has(task.facts.id) ? [] : covers)),
    );
    for (const id of items.flatMap(({ covers }) => covers)) if (!undone.has(id)) redone.add(id);
  }
  // A dropped recovery leaves nothing undone when another one succeeded in its place.
  for (const { task, covers } of recoveries.flat()) {
    if (covers.length > 0 && covers.every((id) => redone.has(id))) redone.add(task.facts.id);
  }
  return redone;
}

export function isCompleted(task: Task): boolean {
  return task.status === "ended" && task.ending?.outcome.status === "completed";
}

function coveredBy(state: State, frame: Frame, { facts }: PhaseRun, { facts: task }: Task): string[] {
  if (task.origin) return [task.origin];
  const source = at(state.phases, frame.facts.firstPhase + (facts.spec.recovers?.phase ?? 0)).facts.spec.id;
  const name = frame.facts.prefix + source;
  return failureIdsIn(task.item.value).filter((id) => id === name || id.startsWith(`${name}/`));
}

/** After `sort`, `chunk` or `group` an item holds its failures itself. */
function failureIdsIn(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(failureIdsIn);
  if (!isJsonObject(value)) return [];
  return typeof value.agentId === "string" ? [value.agentId] : failureIdsIn(value.items);
}
