import { Immer } from "immer";
import { EvaluationError } from "../../ir/evaluation/evaluate.ts";
import type { Plan } from "../../ir/plan/plan.ts";
import type { Job } from "../contracts/job.ts";
import { printAgentId } from "../identity/agent-id.ts";
import { jobOf } from "./assignment.ts";
import { chargeBudget } from "./budget.ts";
import { deliverNextItem, endDelivery } from "./deliveries.ts";
import { dropWork, endItem, endJob, releaseTask } from "./endings.ts";
import type { Effect, EndedJob, Event, InternalEvent, ReuseDecision, Transition } from "./events.ts";
import { streamItem } from "./expansion.ts";
import { addFrame, openPhases, returnCall } from "./frames.ts";
import { beginPhase, settlePhase } from "./phases.ts";
import { acceptAnswer, startSlotless } from "./slotless.ts";
import { claimSlots, freeSlot } from "./slots.ts";
import type { Options, State } from "./state.ts";
import { at, fixed } from "./table.ts";
import { nextTurn } from "./turns.ts";

const immer = new Immer({ autoFreeze: false });

const HANDLERS: Record<InternalEvent, (transition: Transition, index: number, target: number) => void> = {
  openPhases,
  beginPhase,
  settlePhase,
  startSlotless,
  returnCall,
  streamItem,
  nextTurn,
  endItem,
  deliverNextItem,
  releaseTask,
};

/** `agents` and `cost` are what earlier processes used. */
export function initialState(options: Options, { agents, cost } = { agents: 0, cost: 0 }): State {
  return { options: fixed(options), frames: [], phases: [], tasks: [], ready: [], running: 0, agents, cost };
}

/** Gives the state after an event, and what the caller must now do. The run is over when no effect is unanswered. */
export function interpret(plan: Plan, state: State, event: Event): [State, Effect[]] {
  const effects: Effect[] = [];
  const next = immer.produce(state, (draft: State) => {
    const transition: Transition = { plan, state: draft, effects, agenda: [], undecided: [], asking: [] };
    accept(transition, event);
    drainAgenda(transition);
    const jobs = fillSlots(transition);
    if (transition.undecided.length > 0) effects.push({ type: "decide-reuse", tasks: transition.undecided });
    if (transition.asking.length > 0) effects.push({ type: "ask", tasks: transition.asking });
    if (jobs.length > 0) effects.push({ type: "start", jobs });
  });
  return [next, effects];
}

function accept(transition: Transition, event: Event): void {
  const { plan, state } = transition;
  switch (event.type) {
    case "begin":
      addFrame(transition, { workflow: plan, args: event.args, rank: 0, trees: [], shares: [] });
      break;
    case "ended":
      state.cost = event.cost;
      for (const job of event.jobs) acceptOutcome(transition, job);
      break;
    case "decided":
      for (const decision of event.decisions) applyDecision(transition, decision);
      break;
    case "delivered":
      endDelivery(transition, event.task, event.delivery);
      break;
    case "answered":
      for (const { task, result } of event.answers) acceptAnswer(transition, task, result);
      break;
    case "stop":
      if (!state.stop || event.stop.status === "cancelled") state.stop = event.stop;
  }
}

function acceptOutcome(transition: Transition, { task: index, outcome, ...write }: EndedJob): void {
  const { state } = transition;
  const task = at(state.tasks, index);
  freeSlot(transition, task.facts.context);
  if (outcome.status !== "interrupted") endJob(transition, index, task, { outcome, ...write });
  else {
    task.status = "waiting";
    state.stop ??= { status: "paused", reason: outcome.pause ?? `${printAgentId(task.facts.id)} was interrupted.` };
  }
}

/** An item that still waits for earlier items is asked about again after them: one of them may redo a write. */
function applyDecision(transition: Transition, decision: ReuseDecision): void {
  const task = at(transition.state.tasks, decision.task);
  if (decision.action === "block") {
    transition.state.stop ??= { status: "paused", reason: decision.reason };
    return;
  }
  if (decision.action === "run") at(transition.state.phases, task.facts.context.phase).unstarted++;
  if (decision.action !== "reuse") task.reuse = decision.action === "continue" ? "continue" : undefined;
  else if (task.waits > 1) task.reuse = "ask-again";
  else endJob(transition, decision.task, task, decision.ending);
  releaseTask(transition, decision.task);
}

function drainAgenda(transition: Transition): void {
  for (const [event, index, target = 0] of transition.agenda) HANDLERS[event](transition, index, target);
  transition.agenda.length = 0;
}

function fillSlots(transition: Transition): { task: number; job: Job }[] {
  const jobs: { task: number; job: Job }[] = [];
  for (let claimed = claimSlots(transition.state); claimed.length > 0; claimed = claimSlots(transition.state)) {
    for (const task of claimed) {
      const job = startJob(transition, task);
      if (job) jobs.push({ task, job });
    }
    drainAgenda(transition);
  }
  return jobs;
}

/** Gives the slot back if the job cannot be built or the budget is spent. */
function startJob(transition: Transition, index: number): Job | undefined {
  const { state } = transition;
  const task = at(state.tasks, index);
  const job = jobOf(state, task);
  if (job instanceof EvaluationError) {
    at(state.phases, task.facts.context.phase).unstarted--;
    dropWork(transition, index, job.message);
  } else if (!("agent" in job) || chargeBudget(state, task)) {
    task.status = "running";
    return job;
  }
  freeSlot(transition, task.facts.context);
  return undefined;
}
