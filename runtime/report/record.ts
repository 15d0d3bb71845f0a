import { isCall } from "../../ir/plan/steps.ts";
import type { AgentView, PhaseView, RunRecord } from "../contracts/record.ts";
import { printAgentId } from "../identity/agent-id.ts";
import { isCompleted, itemsWith, outputsSoFar, phasesOf, summaryOf, topFrame } from "../interpreter/queries.ts";
import { dropsOf } from "../interpreter/recoveries.ts";
import type { State } from "../interpreter/state.ts";
import type { Attempt } from "../journal/attempt.ts";
import type { History } from "../journal/history.ts";
import { resumeOptions } from "../resume/advice.ts";
import type { Replay } from "../resume/replay.ts";
import { cutsOf } from "./cuts.ts";
import { withoutOldTails } from "./old-tails.ts";
import { statusOf } from "./status.ts";
import { type Annotate, type Heading, viewOf } from "./view.ts";

/** Without a `status` in the heading, the run has stopped and its state decides. */
export function recordOf(
  state: State,
  heading: Omit<Heading, "status"> & Partial<Heading> & Pick<RunRecord, "path">,
  annotate: Annotate,
): RunRecord {
  const { conclusion, facts } = topFrame(state);
  const dropped = dropsOf(state);
  const { status, reason } = heading.status ? (heading as Heading) : statusOf(state, dropped);
  const { runId, workflow, path, ...rest } = heading;
  const { phases, ...view } = viewOf(state, { runId, workflow, status, reason, ...rest }, annotate);
  return {
    ...view,
    args: facts.args,
    dropped: withSummaries(state, dropped),
    cuts: cutsOf(state),
    report: conclusion?.report ?? null,
    value: conclusion?.value ?? null,
    phases: phasesOf(state).map((run, index) => {
      const { results, completed, failures, changed } = outputsSoFar(state, run);
      return { ...(phases[index] as PhaseView), results, completed, failures, changed };
    }),
    path,
  };
}

/** Calls and blocks are not among the agents, so nothing else in the record says what they were. */
function withSummaries(state: State, dropped: RunRecord["dropped"]): RunRecord["dropped"] {
  const calls = dropped.length > 0 ? itemsWith(state, isCall).filter((task) => !isCompleted(task)) : [];
  const summaries = new Map(calls.map((task) => [printAgentId(task.facts.id), summaryOf(state, task)]));
  return dropped.map((drop) =>
    summaries.has(drop.agentId) ? { ...drop, summary: summaries.get(drop.agentId) } : drop,
  );
}

export function recordOfReplay(replay: Replay, heading: Heading & Pick<RunRecord, "path">): RunRecord {
  const { history, state, matches } = replay;
  const annotate: Annotate = (task, agent) => {
    const attempt = matches.get(task)?.attempt;
    const isOpen = attempt?.process === history.processes && !attempt.outcome;
    if (heading.status === "running" && isOpen) agent.status = "running";
    noteAttempt(agent, attempt, history);
  };
  const record = withoutOldTails(recordOf(state, heading, annotate), history);
  if (heading.status === "completed" || heading.status === "running") return record;
  // Killed after its last job: a plain resume tidies up and gives the result.
  if (heading.status === "interrupted" && topFrame(state).conclusion) return { ...record, resumeWith: [] };
  const blocked = [...matches.values()].filter(({ decision }) => decision.action === "block").map(({ phase }) => phase);
  return { ...record, resumeWith: resumeOptions(replay, blocked) };
}

export function headingOf({ header: { runId, at }, current, end, usage }: History): Omit<Heading, "status"> {
  return { runId, workflow: current.plan.name, dryRun: false, startedAt: at, endedAt: end?.at, usage };
}

/** Adds what only the journal knows to an agent's view. */
export function noteAttempt(agent: AgentView, attempt: Attempt | undefined, history: History): void {
  if (!attempt) return;
  agent.startedAt = attempt.started.at;
  agent.endedAt = attempt.endedAt;
  agent.model ??= attempt.route?.model;
  agent.thinkingLevel ??= attempt.route?.thinkingLevel;
  agent.usage ??= attempt.usage;
  agent.sessionFile ??= attempt.outcome?.sessionFile;
  agent.changed ??= attempt.changed && [...new Set(attempt.changed)];
  if (agent.cached || (attempt.process < history.processes && agent.status !== "queued")) agent.reused = true;
}
