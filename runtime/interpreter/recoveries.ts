// Works out which dropped items a recovery has redone.

import { isJsonObject, type Json } from "../../ir/common/json.ts";
import type { Failure } from "../contracts/job.ts";
import { printAgentId } from "../identity/agent-id.ts";
import { calleeFrame, isCompleted, itemsInOrder, jobsOf, outputsSoFar, phasesOf, taskAt, topFrame } from "./queries.ts";
import type { Frame, State, Task } from "./state.ts";

/** Every dropped item of a frame and its callees, in phase and item order. */
export function dropsOf(
  state: State,
  frame = topFrame(state),
  callerRedone = false,
): (Failure & { redone: boolean })[] {
  const redone = redoneIn(state, frame);
  return phasesOf(state, frame).flatMap((run) => {
    const inner = itemsInOrder(state, run).flatMap(({ task }) => {
      const callee = calleeFrame(state, task);
      return callee ? dropsOf(state, callee, callerRedone || redone.has(printAgentId(task.facts.id))) : [];
    });
    const { failures } = outputsSoFar(state, run);
    return inner.concat(failures.map((each) => ({ ...each, redone: callerRedone || redone.has(each.agentId) })));
  });
}

/** The ids of the frame's dropped items whose work a recovery has done. */
export function redoneIn(state: State, frame: Frame): Set<string> {
  const phases = phasesOf(state, frame);
  const recoveries = phases.flatMap((run) => {
    const { recovers } = run.facts.spec;
    const source = recovers?.sameSchema && phases[recovers.phase];
    if (!source) return [];
    const originals = itemsInOrder(state, source).filter(({ task }) => !isCompleted(task));
    const dropped = new Map(originals.map(({ task }) => [printAgentId(task.facts.id), task]));
    const describe = ({ task, index }: { task: Task; index: number }) => ({
      id: printAgentId(task.facts.id),
      completed: isCompleted(task) && !hasExitedBadly(task) && !isIdleBlock(state, index),
      covers: failureIdsOf(task).filter((id) => couldDoWorkOf(task, dropped.get(id))),
    });
    return [itemsInOrder(state, run).map(describe)];
  });
  const redone = new Set<string>();
  // Backwards, since a recovery may itself be recovered.
  for (const items of recoveries.toReversed()) {
    const undone = new Set(items.flatMap(({ id, completed, covers }) => (completed || redone.has(id) ? [] : covers)));
    for (const id of items.flatMap(({ covers }) => covers)) if (!undone.has(id)) redone.add(id);
  }
  // A dropped recovery leaves nothing undone when another one succeeded in its place.
  for (const { id, completed, covers } of recoveries.flat()) {
    if (!completed && covers.length > 0 && covers.every((covered) => redone.has(covered))) redone.add(id);
  }
  return redone;
}

/** The compiler has compared their forms and schemas. A handler that only reports a failure has not redone the work. */
function couldDoWorkOf(recovery: Task, original: Task | undefined): boolean {
  if (!original) return false;
  const mayWrite = ({ facts }: Task) => facts.context.step.writes.kind !== "nothing";
  return (mayWrite(recovery) || !mayWrite(original)) && programOf(recovery) === programOf(original);
}

/** A block in which no job completed has only made up a result of the right type. */
function isIdleBlock(state: State, item: number): boolean {
  const isBlock = taskAt(state, item).facts.context.step.form === "block";
  return isBlock && !jobsOf(state, item).some((job) => isCompleted(taskAt(state, job)));
}

/** No reference may name a program, so its template is plain text. */
function programOf({ facts }: Task): string | undefined {
  const { step } = facts.context;
  return "command" in step ? step.command[0]?.join("") : undefined;
}

function hasExitedBadly({ facts, ending }: Task): boolean {
  const result = ending?.outcome.status === "completed" ? ending.outcome.result : null;
  return "command" in facts.context.step && isJsonObject(result) && result.ok === false;
}

function failureIdsOf({ facts: { origin, item } }: Task): string[] {
  return origin ? [printAgentId(origin)] : failureIdsIn(item.value);
}

/** After `sort`, `chunk` or `group` an item holds its failures itself. */
function failureIdsIn(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(failureIdsIn);
  if (!isJsonObject(value)) return [];
  return typeof value.agentId === "string" ? [value.agentId] : failureIdsIn(value.items);
}
