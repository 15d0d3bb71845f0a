// A slot is one place under the run's concurrency limit. Free slots go to the phase on the longest remaining path.

import type { Phase } from "../../ir/plan/plan.ts";
import { isJob } from "../../ir/plan/steps.ts";
import type { Transition } from "./events.ts";
import { newTask, type PhaseContext, type PhaseRun, type State, type TaskFacts } from "./state.ts";
import { append, at, List } from "./table.ts";

/** Under `auto` a provider's gate meters the requests of these agents. Each open worktree takes room on disk. */
const AUTO = { slots: 32, worktrees: 8 };

/** The most items of a phase that may be in progress. */
export function limitOf({ options: { concurrency } }: State, phase: Phase): number {
  const worktrees = concurrency === "auto" ? AUTO.worktrees : concurrency;
  return Math.min(phase.concurrency ?? Infinity, phase.isolation ? worktrees : Infinity);
}

export function queueTasks(transition: Transition, phase: number, tasks: number[]): void {
  const run = at(transition.state.phases, phase);
  run.queue = run.queue.append(tasks);
  markReady(transition, phase, run);
}

/** Adds a job that an item has turned out to need: a further voter, a fallback or a resolver. Gives its index. */
export function addJob(transition: Transition, facts: TaskFacts, writeBefore: number): number {
  const { state } = transition;
  const { resuming } = state.options;
  const index = append(state.tasks, [{ ...newTask({ ...facts, urgent: true }, Number(resuming)), writeBefore }]);
  if (resuming) transition.undecided.push(index);
  else {
    at(state.phases, facts.context.phase).unstarted++;
    queueFirst(transition, facts.context.phase, index);
  }
  return index;
}

export function queueFirst(transition: Transition, phase: number, task: number): void {
  const run = at(transition.state.phases, phase);
  run.queue = run.queue.prepend(task);
  markReady(transition, phase, run);
}

/** Notes that a phase may have something to start. */
function markReady({ state, agenda }: Transition, index: number, run: PhaseRun): void {
  if (run.isReady || run.queue.length === 0) return;
  const { spec, rank } = run.facts;
  if (!isJob(spec.step)) {
    agenda.push(["startSlotless", index]);
    return;
  }
  run.isReady = true;
  const { ready } = state;
  const below = ready.findLastIndex((bucket) => bucket.rank <= rank);
  const bucket = ready[below];
  if (bucket?.rank === rank) bucket.phases = bucket.phases.append([index]);
  else ready.splice(below + 1, 0, { rank, phases: List.EMPTY.append([index]) });
}

/** Claims slots for the next jobs of one phase, as far as the run's limit and the phase's own allow. */
export function claimSlots(state: State): number[] {
  const { concurrency } = state.options;
  const free = state.stop ? 0 : (concurrency === "auto" ? AUTO.slots : concurrency) - state.running;
  while (free > 0) {
    const bucket = state.ready.at(-1);
    if (!bucket) break;
    const index = bucket.phases.at(0);
    if (index === undefined) {
      state.ready.pop();
      continue;
    }
    const run = at(state.phases, index);
    const tasks = run.queue.first(Math.min(free, limitOf(state, run.facts.spec) - run.active));
    run.queue = run.queue.withoutFirst(tasks.length);
    run.active += tasks.length;
    state.running += tasks.length;
    if (tasks.length === 0 || run.queue.length === 0) {
      run.isReady = false;
      bucket.phases = bucket.phases.withoutFirst(1);
    }
    if (tasks.length > 0) return tasks;
  }
  return [];
}

export function freeSlot(transition: Transition, { phase, step }: PhaseContext): void {
  const run = at(transition.state.phases, phase);
  run.active--;
  if (isJob(step)) transition.state.running--;
  markReady(transition, phase, run);
}
