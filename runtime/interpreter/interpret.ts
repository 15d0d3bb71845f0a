import { Immer } from "immer";
import { EvaluationError } from "../../ir/evaluation/evaluate.ts";
import type { Plan } from "../../ir/plan/plan.ts";
import type { Job } from "../contracts/job.ts";
import { jobOf } from "./assignment.ts";
import { endDelivery, endWork, releaseTask } from "./endings.ts";
import { streamItem } from "./expansion.ts";
import { addFrame, openPhases, returnCall, startCalls } from "./frames.ts";
import { beginPhase, settlePhase } from "./phases.ts";
import { sessionDrop } from "./scope.ts";
import { admit, claimSlots, freeSlot, pause } from "./slots.ts";
import type { Chore, Effect, Event, Options, Recollection, State, Turn } from "./state.ts";
import { at, fixed } from "./table.ts";

const immer = new Immer({ autoFreeze: false });

const CHORES: Record<Chore, (turn: Turn, index: number, target: number) => void> = {
  openPhases,
  beginPhase,
  settlePhase,
  startCalls,
  returnCall,
  streamItem,
  releaseTask,
};

/** `agents` and `cost` are what earlier processes used. */
export function initialState(options: Options, { agents, cost } = { agents: 0, cost: 0 }): State {
  return { options: fixed(options), frames: [], phases: [], tasks: [], ready: [], running: 0, agents, cost };
}

/** The run is over when no effect is left unanswered. */
export function interpret(plan: Plan, state: State, event: Event): [State, Effect[]] {
  const effects: Effect[] = [];
  const next = immer.produce(state, (draft: State) => {
    const turn: Turn = { plan, state: draft, effects, agenda: [], recalls: [] };
    accept(turn, event);
    const jobs = fillSlots(turn);
    if (turn.recalls.length > 0) effects.push({ type: "recall", tasks: turn.recalls });
    if (jobs.length > 0) effects.push({ type: "start", jobs });
  });
  return [next, effects];
}

function accept(turn: Turn, event: Event): void {
  const { plan, state } = turn;
  switch (event.type) {
    case "begin":
      addFrame(
        turn,
        { workflow: plan, args: event.args, prefix: "", path: "", rank: 0, identity: "", trees: [], shares: [] },
        "",
      );
      break;
    case "ended":
      state.cost = event.cost;
      for (const { task: index, outcome, stamp } of event.jobs) {
        const task = at(state.tasks, index);
        freeSlot(turn, task.facts.site);
        if (outcome.status !== "interrupted") endWork(turn, index, { outcome, stamp });
        else {
          task.status = "waiting";
          pause(state, outcome.pause ?? `${task.facts.id} was interrupted.`);
        }
      }
      break;
    case "recalled":
      for (const answer of event.answers) recollect(turn, answer);
      break;
    case "delivered":
      endDelivery(turn, event.task, event.delivery);
      break;
    case "stop":
      if (!state.stop || event.stop.status === "cancelled") state.stop = event.stop;
  }
  doChores(turn);
}

function recollect(turn: Turn, answer: Recollection): void {
  if (answer.action === "block") {
    pause(turn.state, answer.reason);
    return;
  }
  if (answer.action === "reuse") endWork(turn, answer.task, answer.ending);
  else at(turn.state.tasks, answer.task).continues = answer.action === "continue";
  releaseTask(turn, answer.task);
}

function doChores(turn: Turn): void {
  for (const [chore, index, target = 0] of turn.agenda) CHORES[chore](turn, index, target);
  turn.agenda.length = 0;
}

function fillSlots(turn: Turn): { task: number; job: Job }[] {
  const jobs: { task: number; job: Job }[] = [];
  for (let claimed = claimSlots(turn.state); claimed.length > 0; claimed = claimSlots(turn.state)) {
    for (const task of claimed) {
      const job = startJob(turn, task);
      if (job) jobs.push({ task, job });
    }
    doChores(turn);
  }
  return jobs;
}

/** Gives the slot back if the job cannot be built or the budget is spent. */
function startJob(turn: Turn, index: number): Job | undefined {
  const { state } = turn;
  const task = at(state.tasks, index);
  const job = jobOf(state, task);
  if (job instanceof EvaluationError) endWork(turn, index, { outcome: sessionDrop(job.message), stamp: "" });
  else if (admit(state, job, task.continues)) {
    task.status = "running";
    return job;
  }
  freeSlot(turn, task.facts.site);
  return undefined;
}
