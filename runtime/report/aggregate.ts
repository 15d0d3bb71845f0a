import type { AgentView, RunRecord } from "../contracts/record.ts";
import { itemsInOrder, outputsOf } from "../interpreter/scope.ts";
import type { State } from "../interpreter/state.ts";
import { at } from "../interpreter/table.ts";
import type { Attempt, History } from "../journal/history.ts";
import { cutsOf } from "./cuts.ts";
import { dropsOf, outcomeOf } from "./drops.ts";
import { type Annotate, type Heading, viewOf } from "./view.ts";

/** Without a `status` in the heading, the run has stopped and its state decides. */
export function recordOf(
  state: State,
  heading: Omit<Heading, "status"> & Partial<Heading> & Pick<RunRecord, "path">,
  annotate: Annotate,
): RunRecord {
  const { conclusion, facts } = at(state.frames, 0);
  const dropped = dropsOf(state);
  const { status, reason } = heading.status
    ? { status: heading.status, reason: heading.reason }
    : outcomeOf(state, dropped);
  const { runId, workflow, path, ...rest } = heading;
  const { phases, ...view } = viewOf(state, { runId, workflow, status, reason, ...rest }, annotate);
  return {
    ...view,
    args: facts.args,
    dropped,
    cuts: cutsOf(state),
    report: conclusion?.report ?? null,
    value: conclusion?.value ?? null,
    phases: phases.map((phase, index) => {
      const run = at(state.phases, index);
      const { results, completed, failures } = run.outputs ?? outputsOf(run, itemsInOrder(state, run));
      return { ...phase, results, completed, failures };
    }),
    path,
  };
}

export function headingOf(history: History): Omit<Heading, "status"> {
  const { header, session, end, usage } = history;
  return {
    runId: header.runId,
    workflow: session.plan.name,
    dryRun: false,
    startedAt: header.at,
    endedAt: end?.at,
    usage,
  };
}

export function noteAttempt(agent: AgentView, attempt: Attempt | undefined, history: History): void {
  if (!attempt) return;
  agent.startedAt = attempt.started.at;
  agent.endedAt = attempt.endedAt;
  agent.model ??= attempt.started.route?.model;
  agent.thinkingLevel ??= attempt.started.route?.thinkingLevel;
  agent.usage ??= attempt.usage;
  agent.sessionFile ??= attempt.outcome?.sessionFile;
  agent.changed ??= attempt.changed && [...new Set(attempt.changed)];
  if (attempt.session < history.sessions && agent.status !== "queued") agent.reused = true;
}
