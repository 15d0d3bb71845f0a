import { render } from "../../ir/evaluation/evaluate.ts";
import type { AgentView, Counts, PhaseView, RunView } from "../contracts/record.ts";
import { attempt, itemsInOrder, phasesOf, scopeOf } from "../interpreter/scope.ts";
import type { PhaseRun, State, Task } from "../interpreter/state.ts";
import { at, sizeOf } from "../interpreter/table.ts";
import { dropsOf, isCompleted } from "./drops.ts";

/** What is known of a job beyond the interpreter's state, such as its times. */
export type Annotate = (task: number, agent: AgentView) => void;

export type Heading = Omit<RunView, "phases" | "counts">;

export function viewOf(state: State, heading: Heading, annotate: Annotate): RunView {
  const phases = phasesOf(state, at(state.frames, 0)).map((run) => phaseView(state, run, annotate));
  return { ...heading, counts: countsOf(phases.flatMap(({ agents }) => agents)), phases };
}

/** The jobs of an item: itself, its voters, or all those of the workflow that it calls. */
export function jobsOf(state: State, index: number): number[] {
  const { callee, facts } = at(state.tasks, index);
  if (callee !== undefined) return phasesOf(state, at(state.frames, callee)).flatMap((run) => jobsOfPhase(state, run));
  const { step } = facts.site;
  if (step.form === "call") return [];
  const hasVoters = index + 1 < sizeOf(state.tasks) && at(state.tasks, index + 1).facts.parent === index;
  if (!hasVoters || step.form !== "prompt") return [index];
  return Array.from({ length: step.votes?.count ?? 0 }, (_, voter) => index + 1 + voter);
}

export function jobsOfPhase(state: State, run: PhaseRun): number[] {
  return itemsInOrder(state, run).flatMap(({ index }) => jobsOf(state, index));
}

function phaseView(state: State, run: PhaseRun, annotate: Annotate): PhaseView {
  const { id, kind } = run.facts.spec;
  const tasks = itemsInOrder(state, run);
  const agents = tasks.flatMap(({ index }) => jobsOf(state, index)).map((job) => agentView(state, job, annotate));
  const completed = tasks.filter(({ task }) => isCompleted(task)).length;
  const items = {
    known: run.complete || run.status === "settled",
    total: tasks.length,
    completed,
    dropped: tasks.length - run.unended - completed,
  };
  const counts = countsOf(agents);
  const status = run.status === "settled" ? settledStatus(state, run, items) : openStatus(run, items, counts);
  return { id, kind, status, reason: run.verdict?.reason, items, counts, agents };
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
  const calleeDropped = ({ task: { callee } }: { task: Task }): boolean =>
    callee !== undefined && dropsOf(state, at(state.frames, callee)).some(({ redone }) => !redone);
  return run.facts.spec.step.form === "call" && itemsInOrder(state, run).some(calleeDropped) ? "partial" : "completed";
}

export function summaryOfTask(state: State, { facts }: Task): string {
  const { step, frame } = facts.site;
  const summary = attempt(() => render(step.summary, scopeOf(state, frame, facts.item.value)));
  return typeof summary === "string" ? summary : facts.id;
}

function agentView(state: State, index: number, annotate: Annotate): AgentView {
  const task = at(state.tasks, index);
  const outcome = task.ending?.outcome;
  const agent: AgentView = {
    id: task.facts.id,
    form: task.facts.site.step.form === "command" ? "command" : "prompt",
    summary: summaryOfTask(state, task),
    status: outcome?.status ?? (task.status === "running" ? "running" : "queued"),
    problem: outcome?.status === "dropped" ? outcome.problem : undefined,
    attempts: outcome?.attempts,
    turns: outcome?.turns,
    model: outcome?.model,
    thinkingLevel: outcome?.thinkingLevel,
    usage: outcome?.usage,
    sessionFile: outcome?.sessionFile,
    changed: outcome?.status === "dropped" && !reachedProject(state, task) ? [] : outcome?.changed,
    refused: outcome?.refused,
  };
  annotate(index, agent);
  return agent;
}

/** What is changed in a worktree reaches the project only if every worktree on the way is delivered. */
function reachedProject(state: State, task: Task): boolean {
  const { spec, frame } = task.facts.site;
  if (spec.isolation && !isCompleted(task)) return false;
  return frame.caller === undefined || reachedProject(state, at(state.tasks, frame.caller));
}

export function countsOf(agents: AgentView[]): Counts {
  const counts = { queued: 0, running: 0, completed: 0, dropped: 0, reused: 0 };
  for (const { status, reused } of agents) {
    counts[status]++;
    if (reused) counts.reused++;
  }
  return counts;
}
