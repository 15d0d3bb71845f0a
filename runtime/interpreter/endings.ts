// What follows when a task ends: its vote is counted, its worktree delivered, and the work that waited for it released.

import { sessionDrop } from "../contracts/job.ts";
import { beginDelivery, delivers } from "./deliveries.ts";
import type { Transition } from "./events.ts";
import { bothEndings, startFallback } from "./fallback.ts";
import { queueFirst, queueTasks } from "./slots.ts";
import type { Ending, Task } from "./state.ts";
import { at, fixed } from "./table.ts";
import { countVote } from "./votes.ts";

/** One thing that the task waited for is over. An item that ended early releases its followers only now, in order. */
export function releaseTask(transition: Transition, index: number): void {
  const task = at(transition.state.tasks, index);
  if (--task.waits > 0 || task.status === "running") return;
  if (task.status !== "waiting") releaseFollowers(transition, task);
  else if (task.facts.urgent) queueFirst(transition, task.facts.context.phase, index);
  else if (task.reuse !== "ask-again") queueTasks(transition, task.facts.context.phase, [index]);
  else {
    task.waits++;
    transition.undecided.push(index);
  }
}

function releaseFollowers({ state, agenda }: Transition, { facts, writeBefore, ending }: Task): void {
  for (const index of facts.followers ?? []) {
    const follower = at(state.tasks, index);
    follower.writeBefore = Math.max(follower.writeBefore, writeBefore, ending?.lastWrite ?? -1);
    agenda.push(["releaseTask", index]);
  }
}

/** Drops work that cannot start. */
export function dropWork(transition: Transition, index: number, message: string): void {
  endWork(transition, index, { outcome: sessionDrop(message) });
}

/** A job has its outcome, from a worker or from the journal. */
export function endJob(transition: Transition, index: number, task: Task, ending: Ending): void {
  if (!startFallback(transition, index, task, ending)) endWork(transition, index, ending);
}

/** A task has its last outcome. */
export function endWork(transition: Transition, index: number, ending: Ending): void {
  const task = at(transition.state.tasks, index);
  const { parent, first, context } = task.facts;
  task.ending = fixed(ending);
  if (first) {
    task.status = "ended";
    endWork(transition, first.task, bothEndings(first.ending, ending));
  } else if (parent !== undefined) {
    task.status = "ended";
    const outcome = countVote(transition, parent, at(transition.state.tasks, parent));
    if (outcome) endWork(transition, parent, { outcome });
  } else if (delivers(context.spec)) beginDelivery(transition, index, task);
  else {
    if (task.waits === 0) releaseFollowers(transition, task);
    endItem(transition, index);
  }
}

export function endItem({ state, agenda }: Transition, index: number): void {
  const task = at(state.tasks, index);
  const { phase, turns } = task.facts.context;
  const run = at(state.phases, phase);
  task.status = "ended";
  for (const stream of run.streams) agenda.push(["streamItem", index, stream]);
  if (--run.unended === 0 && run.complete) agenda.push(["settlePhase", phase]);
  else if (turns) agenda.push(["nextTurn", index]);
}
