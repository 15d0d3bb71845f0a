import type { Job } from "../job.ts";
import type { PhaseRun, State, Stop, Turn } from "./state.ts";
import { at, emptyQueue, enqueue, peek } from "./table.ts";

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
  if (bucket?.rank === rank) enqueue(bucket.phases, index);
  else {
    const phases = emptyQueue();
    enqueue(phases, index);
    ready.splice(below + 1, 0, { rank, phases });
  }
}

/** Claims a slot for the next job on the longest remaining path, if the limits allow one. */
export function claimSlot(state: State): number | undefined {
  while (!state.stop && state.running < state.options.concurrency) {
    const bucket = state.ready[state.ready.length - 1];
    if (!bucket) return undefined;
    const index = peek(bucket.phases);
    if (index === undefined) {
      state.ready.pop();
      continue;
    }
    const run = at(state.phases, index);
    const next = run.active < (run.facts.spec.concurrency ?? Number.POSITIVE_INFINITY) ? peek(run.queue) : undefined;
    if (next !== undefined) {
      run.queue.head++;
      run.active++;
      state.running++;
      return next;
    }
    run.listed = false;
    bucket.phases.head++;
  }
  return undefined;
}

export function freeSlot(turn: Turn, index: number): void {
  const run = at(turn.state.phases, index);
  run.active--;
  if (run.facts.spec.step.form !== "call") turn.state.running--;
  offer(turn, index, run);
}

/** Counts a job against the run's budget, or says why it must wait for a resume. */
export function admit(state: State, job: Job, continues: boolean): Stop | undefined {
  if (job.form === "command") return undefined;
  const { maxAgents, maxCost } = state.options;
  if (maxCost !== undefined && state.cost >= maxCost) {
    return { status: "paused", reason: `The run has spent $${state.cost.toFixed(4)}, and maxCost is $${maxCost}.` };
  }
  if (continues) return undefined;
  if (state.agents >= maxAgents) {
    return { status: "paused", reason: `The run has started ${state.agents} agents, and maxAgents is ${maxAgents}.` };
  }
  state.agents++;
  return undefined;
}
