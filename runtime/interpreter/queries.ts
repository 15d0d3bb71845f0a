// Questions about a state. Code outside the interpreter asks these, and never indexes its tables.

import type { Phase, Step } from "../../ir/plan/plan.ts";
import { agentOf, isCall, isJob } from "../../ir/plan/steps.ts";
import { type AgentId, phasePathOf } from "../identity/agent-id.ts";
import { itemIdentityOf } from "../identity/hashes.ts";
import { itemsInOrder, outcomeOf, outputsOf } from "./outputs.ts";
import type { Ending, Frame, Outputs, PhaseRun, State, Task, TaskFacts } from "./state.ts";
import { at, sizeOf } from "./table.ts";

export { jobOf, placementOf, questionOf, summaryOf } from "./assignment.ts";
export { itemsInOrder } from "./outputs.ts";
export { scopeOf, tryEvaluate } from "./scope.ts";

export const hasBegun = (state: State): boolean => state.frames.length > 0;
export const topFrame = (state: State): Frame => at(state.frames, 0);
export const allFrames = (state: State): Frame[] => state.frames.flat();
export const taskCount = (state: State): number => sizeOf(state.tasks);
export const taskAt = (state: State, index: number): Task => at(state.tasks, index);
export const phaseOf = (state: State, { facts }: Task): PhaseRun => at(state.phases, facts.context.phase);
export const isCompleted = (task: Task): boolean => outcomeOf(task)?.status === "completed";

export function phasesOf(state: State, { facts }: Frame = topFrame(state)): PhaseRun[] {
  return facts.workflow.phases.map((_, index) => at(state.phases, facts.firstPhase + index));
}

/** Also of a phase that has not settled. */
export function outputsSoFar(state: State, run: PhaseRun): Outputs {
  return run.outputs ?? outputsOf(itemsInOrder(state, run));
}

/** The frame of an item's call, once it has begun. */
export function calleeFrame(state: State, { callee }: Task): Frame | undefined {
  return callee === undefined ? undefined : at(state.frames, callee);
}

/** The id of the item that called a frame. */
export function callerIdOf({ facts: { call } }: Frame): AgentId | undefined {
  return call?.id;
}

/** The task, and then the items whose calls it is inside, innermost first. */
export function withCallers(state: State, task: Task): Task[] {
  const { caller } = task.facts.context.frame;
  return caller === undefined ? [task] : [task, ...withCallers(state, at(state.tasks, caller))];
}

/** The jobs of an item: those of its work, and then its resolvers. */
export function jobsOf(state: State, index: number): number[] {
  const { resolvers } = at(state.tasks, index);
  const jobs = workOf(state, index);
  return resolvers ? jobs.concat(resolvers.first()) : jobs;
}

/** The item itself or its voters, each followed by its fallback, or all the jobs of its call or block. */
export function workOf(state: State, index: number): number[] {
  const task = at(state.tasks, index);
  const callee = calleeFrame(state, task);
  if (callee) return phasesOf(state, callee).flatMap((run) => jobsOfPhase(state, run));
  if (!isJob(task.facts.context.step)) return [];
  const jobs: number[] = [];
  for (const job of task.voters?.first() ?? [index]) {
    const { fallback } = at(state.tasks, job);
    jobs.push(job);
    if (fallback !== undefined) jobs.push(fallback);
  }
  return jobs;
}

/** The items of every phase whose step is such, in calls and blocks too, in the order in which they were found. */
export function itemsWith(state: State, wanted: (step: Step) => boolean): Task[] {
  const items = state.phases.flat().flatMap((run) => (wanted(run.facts.spec.step) ? run.items.first() : []));
  return items.sort((a, b) => a - b).map((index) => at(state.tasks, index));
}

/** The tasks whose question is open, oldest first. */
export function askingTasks(state: State): Task[] {
  return itemsWith(state, ({ form }) => form === "ask").filter(({ status }) => status === "running");
}

/** How one attempt at a job ended. What then became of its item, such as a patch that clashed, counts for the last. */
export function endingOfJob(state: State, { facts: { first }, fallback, ending }: Task): Ending | undefined {
  if (fallback !== undefined) return at(state.tasks, fallback).facts.first?.ending;
  return first ? at(state.tasks, first.task).ending : ending;
}

/** The item or round that a job belongs to. */
export function itemOf(state: State, task: Task): Task {
  const { first, parent = first?.task } = task.facts;
  return parent === undefined ? task : itemOf(state, at(state.tasks, parent));
}

export function jobsOfPhase(state: State, run: PhaseRun): number[] {
  return itemsInOrder(state, run).flatMap(({ index }) => jobsOf(state, index));
}

/** The round of the innermost repeat that the task is inside. */
export function roundOf(task: Task): { number: number; max: number } | undefined {
  let facts: TaskFacts | undefined = task.facts;
  while (facts && !facts.id.round) facts = facts.context.frame.call;
  return facts && { number: facts.index + 1, max: facts.context.turns?.length ?? 1 };
}

export function itemIdentity(state: State, task: Task): string {
  const items = withCallers(state, task).map(({ facts }) => facts.item.value);
  const { id } = task.facts;
  return itemIdentityOf(phasePathOf(id) + (id.resolver ? `#resolve${id.resolver}` : ""), items);
}

/** When the items that this task, or a call around it, waited for last wrote, by the journal's clock. Or -1. */
export function writeBefore(state: State, task: Task): number {
  return Math.max(...withCallers(state, task).map((each) => each.writeBefore));
}

/** Whether the author has planned for the task's failure: with a fallback, or a recovery of its phase or of a call around it. */
export function hasBackup(state: State, task: Task): boolean {
  if ("fallback" in task.facts.context.step) return true;
  return withCallers(state, task).some(({ facts: { context } }) => {
    const index = context.phase - context.frame.firstPhase;
    return context.frame.workflow.phases.some(({ recovers }) => recovers?.phase === index);
  });
}

/** The paths of the phases whose jobs are not all known yet. */
export function undecidedPhases(state: State): string[] {
  const paths = allFrames(state).flatMap((frame) =>
    phasesOf(state, frame)
      .filter(
        (run) =>
          (run.status !== "settled" && (!run.complete || mayAddJobs(state, run.facts.spec))) ||
          hasUnbegunCalls(state, run),
      )
      .map(({ facts }) => phasePathOf({ caller: callerIdOf(frame), phase: facts.spec.id })),
  );
  return [...new Set(paths)];
}

function mayAddJobs({ options }: State, { step, resolve }: Phase): boolean {
  return resolve !== undefined || "fallback" in step || (options.optimise === true && "votes" in step);
}

function hasUnbegunCalls(state: State, run: PhaseRun): boolean {
  return isCall(run.facts.spec.step) && itemsInOrder(state, run).some(({ task }) => task.status === "waiting");
}

/** How many agents are sure to run, and have not started. */
export function unstartedAgents(state: State): number {
  return state.phases.flat().reduce((sum, run) => sum + (agentOf(run.facts.spec.step) ? run.unstarted : 0), 0);
}
