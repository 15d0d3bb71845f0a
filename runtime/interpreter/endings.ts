import { placementOf } from "./assignment.ts";
import { offer } from "./slots.ts";
import type { Delivered, Ending, PhaseRun, Settled, Task, Turn } from "./state.ts";
import { at, enqueue, fixed, sizeOf } from "./table.ts";
import { tally } from "./votes.ts";

/** Lifts one hold. An item that ended without running passes its turn on only once that turn has come. */
export function releaseTask(turn: Turn, index: number): void {
  const task = at(turn.state.tasks, index);
  if (--task.holds > 0) return;
  if (task.status === "waiting") queueTasks(turn, task.facts.site.phase, [index]);
  else releaseFollowers(turn, task);
}

export function queueTasks(turn: Turn, phase: number, tasks: number[]): void {
  const run = at(turn.state.phases, phase);
  enqueue(run.queue, tasks);
  offer(turn, phase, run);
}

function releaseFollowers(turn: Turn, task: Task): void {
  for (const follower of task.facts.followers ?? []) turn.agenda.push(["releaseTask", follower]);
}

/** A job, a vote or a call has its outcome. */
export function endWork(turn: Turn, index: number, ending: Ending): void {
  const task = at(turn.state.tasks, index);
  const { parent, site } = task.facts;
  const run = at(turn.state.phases, site.phase);
  task.ending = fixed(ending);
  if (parent !== undefined) {
    task.status = "ended";
    countVote(turn, parent, run);
  } else if (site.spec.isolation) {
    task.status = "worked";
    if (at(run.items, run.delivered) === index) deliver(turn, index);
    else turn.effects.push({ type: "seal", trees: placementOf(turn.state, task).trees });
  } else {
    if (task.holds === 0) releaseFollowers(turn, task);
    endItem(turn, index, task, run);
  }
}

function countVote(turn: Turn, item: number, run: PhaseRun): void {
  const { step } = run.facts.spec;
  if (--at(turn.state.tasks, item).voting > 0 || step.form !== "prompt" || !step.votes) return;
  const voters = Array.from(
    { length: step.votes.count },
    (_, voter) => at(turn.state.tasks, item + 1 + voter).ending?.outcome ?? [],
  );
  endWork(turn, item, { outcome: tally(voters.flat(), step.votes.on), stamp: "" });
}

function deliver(turn: Turn, index: number): void {
  const task = at(turn.state.tasks, index);
  const apply = task.ending?.outcome.status === "completed";
  const { trees } = placementOf(turn.state, task);
  turn.effects.push({ type: "deliver", task: index, trees, shares: task.facts.site.frame.shares, apply });
}

/** Patches go in one at a time, in item order. */
export function endDelivery(turn: Turn, index: number, delivery: Delivered): void {
  const task = at(turn.state.tasks, index);
  const run = at(turn.state.phases, task.facts.site.phase);
  if (!task.ending) throw new Error(`${task.facts.id} was delivered before it ended.`);
  task.ending = fixed({
    outcome: afterDelivery(task.ending.outcome, delivery),
    stamp: task.ending.stamp + delivery.status,
  });
  endItem(turn, index, task, run);
  if (++run.delivered === sizeOf(run.items)) return;
  const next = at(run.items, run.delivered);
  if (at(turn.state.tasks, next).status === "worked") deliver(turn, next);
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

function endItem(turn: Turn, index: number, task: Task, run: PhaseRun): void {
  task.status = "ended";
  for (const stream of run.streams) turn.agenda.push(["streamItem", index, stream]);
  if (--run.unended === 0 && run.complete) turn.agenda.push(["settlePhase", task.facts.site.phase]);
}
