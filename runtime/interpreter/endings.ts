// What follows when a task ends: its vote is counted, its worktree delivered, and the work that waited for it released.

import { votesOf } from "../../ir/plan/steps.ts";
import { type Delivered, type Settled, sessionDrop } from "../contracts/job.ts";
import { placementOf } from "./assignment.ts";
import type { Transition } from "./events.ts";
import { bothEndings, startFallback } from "./fallback.ts";
import { queueFirst, queueTasks } from "./slots.ts";
import type { Ending, PhaseRun, Task } from "./state.ts";
import { at, fixed } from "./table.ts";
import { tally } from "./votes.ts";

/** One thing that the task waited for is over. An item that ended early releases its followers only now, in order. */
export function releaseTask(transition: Transition, index: number): void {
  const task = at(transition.state.tasks, index);
  if (--task.waits > 0 || task.status === "running") return;
  if (task.status !== "waiting") releaseFollowers(transition, task);
  else if (task.facts.first) queueFirst(transition, task.facts.context.phase, index);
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
  const run = at(transition.state.phases, context.phase);
  task.ending = fixed(ending);
  if (first) {
    task.status = "ended";
    endWork(transition, first.task, bothEndings(first.ending, ending));
  } else if (parent !== undefined) {
    task.status = "ended";
    countVote(transition, parent, run);
  } else if (context.spec.isolation) {
    task.status = "undelivered";
    if (run.items.at(run.delivered) === index) deliver(transition, index);
    else transition.effects.push({ type: "seal", trees: placementOf(task).trees });
  } else {
    if (task.waits === 0) releaseFollowers(transition, task);
    endItem(transition, index, task, run);
  }
}

function countVote(transition: Transition, item: number, run: PhaseRun): void {
  const { tasks } = transition.state;
  const votes = votesOf(run.facts.spec.step);
  if (--at(tasks, item).voting > 0 || !votes) return;
  const voters = Array.from({ length: votes.count }, (_, voter) => at(tasks, item + 1 + voter).ending?.outcome ?? []);
  endWork(transition, item, { outcome: tally(voters.flat(), votes.on) });
}

function deliver({ state, effects }: Transition, index: number): void {
  const task = at(state.tasks, index);
  const apply = task.ending?.outcome.status === "completed";
  const { trees } = placementOf(task);
  effects.push({ type: "deliver", task: index, trees, shares: task.facts.context.frame.shares, apply });
}

/** Patches go in one at a time, in item order. */
export function endDelivery(transition: Transition, index: number, delivery: Delivered): void {
  const { tasks, phases } = transition.state;
  const task = at(tasks, index);
  const run = at(phases, task.facts.context.phase);
  const { outcome, writeId = "", lastWrite } = task.ending as Ending;
  // The same attempt leaves other files behind when its patch is applied than when it is not.
  task.ending = fixed({ outcome: afterDelivery(outcome, delivery), writeId: writeId + delivery.status, lastWrite });
  endItem(transition, index, task, run);
  const next = run.items.at(++run.delivered);
  if (next !== undefined && at(tasks, next).status === "undelivered") deliver(transition, next);
}

function afterDelivery(outcome: Settled, delivery: Delivered): Settled {
  if (delivery.status === "applied") return { ...outcome, changed: delivery.changed };
  if (delivery.status === "conflict") {
    return { ...outcome, status: "dropped", problem: { code: "conflict", message: delivery.message, retryable: true } };
  }
  if (outcome.status === "completed" || !delivery.patch) return outcome;
  const message = `${outcome.problem.message} Its changes were not applied, and are kept in ${delivery.patch}`;
  return { ...outcome, problem: { ...outcome.problem, message } };
}

function endItem({ agenda }: Transition, index: number, task: Task, run: PhaseRun): void {
  task.status = "ended";
  for (const stream of run.streams) agenda.push(["streamItem", index, stream]);
  const { phase, turns } = task.facts.context;
  if (--run.unended === 0 && run.complete) agenda.push(["settlePhase", phase]);
  else if (turns) agenda.push(["nextTurn", index]);
}
