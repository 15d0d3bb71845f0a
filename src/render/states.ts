// What became of a phase or an agent, in words that also fit a run that has stopped.

import type { AgentView, PhaseRecord, RunRecord } from "../../runtime/contracts/record.ts";

/** Once a run has stopped, nothing in it is waiting or running: it was stopped with the run, or never reached. */
export function phaseState(status: PhaseRecord["status"], run: RunRecord): string {
  if (run.status === "running") return status;
  if (status === "planned" || status === "conditional") return "unreached";
  return status === "queued" || status === "running" ? stoppedAs(run) : status;
}

/** A command that exits with an error has a result, but must not look like a success. */
export function agentState({ status, startedAt, exitCode }: AgentView, run: RunRecord): string {
  if (exitCode) return `exit ${exitCode}`;
  if (run.status === "running" || status === "completed" || status === "dropped") return status;
  return startedAt === undefined ? "unstarted" : stoppedAs(run);
}

function stoppedAs({ status }: RunRecord): string {
  return status === "paused" || status === "cancelled" ? status : "interrupted";
}
