import type { Job } from "../contracts/job.ts";
import type { PhaseRun, Site, State, Turn } from "./state.ts";
import { at, dequeue, enqueue, peek } from "./table.ts";

/** Says that a phase may have something to start: a queued task, and room under its own limit. */
export function offer(turn: Turn, index: number, run: PhaseRun): void {
  if (run.listed || run.queue.head === run.queue.tail) return;
  const { spec, rank } = run.facts;
  if (spec.step.form === "call") {
    turn.agenda.push(["startCalls", index]);
    return;
  }
  run.listed = true;
  const { ready } = turn.state;
  const below = ready.findLastIndex((bucket) => bucket.rank <= rank);
  const bucket = ready[below];
  if (bucket?.rank === rank) enqueue(bucket.phases, [index]);
  else ready.splice(below + 1, 0, { rank, phases: { entries: [[index]], head: 0, tail: 1 } });
}

/** Claims slots for the next jobs of the phase on the longest remaining path, as far as the limits allow. */
export function claimSlots(state: State): number[] {
  const free = state.stop ? 0 : state.options.concurrency - state.running;
  while (free > 0) {
    const bucket = state.ready.at(-1);
    if (!bucket) break;
    const index = peek(bucket.phases);
    if (index === undefined) {
      state.ready.pop();
      continue;
    }
    const run = at(state.phases, index);
    const tasks = dequeue(
      run.queue,
      Math.min(free, (run.facts.spec.concurrency ?? Number.POSITIVE_INFINITY) - run.active),
    );
    if (tasks.length > 0) {
      run.active += tasks.length;
      state.running += tasks.length;
      return tasks;
    }
    run.listed = false;
    bucket.phases.head++;
  }
  return [];
}

export function freeSlot(turn: Turn, { phase, step }: Site): void {
  const run = at(turn.state.phases, phase);
  run.active--;
  if (step.form !== "call") turn.state.running--;
  offer(turn, phase, run);
}

/** Counts a job against the run's budget, or pauses the run. */
export function admit(state: State, job: Job, continues: boolean): boolean {
  const { options, cost, agents } = state;
  const { maxAgents, maxCost = Number.POSITIVE_INFINITY } = options;
  if (job.form === "command") return true;
  if (cost >= maxCost)
    return pause(
      state,
      `The run has spent $${cost.toFixed(4)}, and maxCost is $${maxCost}. Resume with a higher --max-cost.`,
    );
  if (continues) return true;
  if (agents >= maxAgents)
    return pause(
      state,
      `The run has started ${agents} agents, and maxAgents is ${maxAgents}. Resume with a higher --max-agents.`,
    );
  state.agents = agents + 1;
  return true;
}

export function pause(state: State, reason: string): false {
  state.stop ??= { status: "paused", reason };
  return false;
}
