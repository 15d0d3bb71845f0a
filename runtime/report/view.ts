// Turns the interpreter's state into what progress displays draw.

import { isJsonObject } from "../../ir/common/json.ts";
import { isCall, type JobStep } from "../../ir/plan/steps.ts";
import type { AgentView, Counts, PhaseView, Question, RunView } from "../contracts/record.ts";
import { phasePathOf, printAgentId } from "../identity/agent-id.ts";
import {
  askingTasks,
  calleeFrame,
  endingOfJob,
  isCompleted,
  itemOf,
  itemsInOrder,
  jobsOf,
  phasesOf,
  questionOf,
  roundOf,
  summaryOf,
  taskAt,
  withCallers,
} from "../interpreter/queries.ts";
import { dropsOf } from "../interpreter/recoveries.ts";
import type { PhaseRun, State, Task } from "../interpreter/state.ts";
import { savingsOf } from "./savings.ts";

/** What is known of a job beyond the interpreter's state, such as its times. */
export type Annotate = (task: number, agent: AgentView) => void;

export type Heading = Omit<RunView, "phases" | "counts">;

export function viewOf(state: State, heading: Heading, annotate: Annotate): RunView {
  const phases = phasesOf(state).map((run) => phaseView(state, run, annotate));
  // A phase with no job, such as one that waits for an answer, must not seem to go on once the run has stopped.
  for (const phase of heading.status === "running" ? [] : phases)
    if (phase.status === "running") phase.status = "queued";
  const agents = phases.flatMap((phase) => phase.agents);
  const open = askingTasks(state).map((task) => questionOf(state, task) as Question);
  const questions = open.length > 0 ? open : undefined;
  return { ...heading, counts: countsOf(agents), savings: savingsOf(state, agents, heading.usage), questions, phases };
}

function phaseView(state: State, run: PhaseRun, annotate: Annotate): PhaseView {
  const { id, kind } = run.facts.spec;
  const tasks = itemsInOrder(state, run);
  const agents = tasks.flatMap(({ index }) => jobsOf(state, index)).map((job) => agentView(state, job, annotate));
  const items = itemCounts(run, tasks);
  const turns = run.context?.turns?.length;
  const counts = countsOf(agents);
  const status = run.status === "settled" ? settledStatus(state, run, items) : openStatus(run, items, counts);
  const rounds = kind === "repeat" && turns ? { max: turns, done: run.outputs?.done } : undefined;
  return { id, kind, status, reason: run.verdict?.reason, items, rounds, counts, agents };
}

function itemCounts(run: PhaseRun, tasks: ReturnType<typeof itemsInOrder>): PhaseView["items"] {
  const completed = tasks.filter(({ task }) => isCompleted(task)).length;
  const planned = run.facts.spec.kind === "fanout" ? run.context?.turns?.length : undefined;
  return {
    known: run.complete || run.status === "settled" || planned !== undefined,
    total: planned ?? tasks.length,
    completed,
    dropped: tasks.length - run.unended - completed,
  };
}

/** Undefined until the phase has ended or been skipped. */
export function endOfPhase(state: State, run: PhaseRun): PhaseView["status"] | undefined {
  return run.status === "settled" ? settledStatus(state, run, itemCounts(run, itemsInOrder(state, run))) : undefined;
}

function openStatus({ status, facts }: PhaseRun, items: PhaseView["items"], counts: Counts): PhaseView["status"] {
  if (status === "waiting") return facts.spec.when ? "conditional" : "planned";
  if (items.total === 0) return "planned";
  return counts.running === 0 && counts.queued > 0 ? "queued" : "running";
}

function settledStatus(state: State, run: PhaseRun, { total, dropped }: PhaseView["items"]): PhaseView["status"] {
  if (run.verdict?.kind === "skipped") return "skipped";
  if (run.verdict && run.verdict.kind !== "lost") return "failed";
  if (dropped > 0) return dropped === total ? "dropped" : "partial";
  const calls = isCall(run.facts.spec.step) ? itemsInOrder(state, run) : [];
  const callees = calls.flatMap(({ task }) => calleeFrame(state, task) ?? []);
  return callees.some((callee) => dropsOf(state, callee).some(({ redone }) => !redone)) ? "partial" : "completed";
}

function agentView(state: State, index: number, annotate: Annotate): AgentView {
  const task = taskAt(state, index);
  const { id, context } = task.facts;
  const { status, result, ...evidence } = { status: undefined, result: null, ...endingOfJob(state, task)?.outcome };
  const agent: AgentView = {
    id: printAgentId(id),
    voter: id.voter,
    phase: id.caller && phasePathOf(id),
    round: roundOf(task),
    fallback: id.fallback ? "second" : task.fallback === undefined ? undefined : "first",
    form: (context.step as JobStep).form,
    summary: summaryOf(state, task),
    status: status ?? (task.status === "running" ? "running" : "queued"),
    ...evidence,
  };
  const exitCode = agent.form === "command" && isJsonObject(result) && Number(result.exitCode);
  if (exitCode) agent.exitCode = exitCode;
  if (status === "dropped" && !reachedProject(state, itemOf(state, task))) agent.changed = [];
  annotate(index, agent);
  return agent;
}

/** What is changed in a worktree reaches the project only if every worktree on the way is delivered. */
function reachedProject(state: State, task: Task): boolean {
  return withCallers(state, task).every((each) => !each.facts.context.spec.isolation || isCompleted(each));
}

export function countsOf(agents: AgentView[]): Counts {
  const counts = { queued: 0, running: 0, completed: 0, dropped: 0, reused: 0 };
  for (const { status, reused } of agents) {
    counts[status]++;
    if (reused) counts.reused++;
  }
  return counts;
}
