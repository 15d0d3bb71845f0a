import type { RunRecord, RunStatus } from "../contracts/record.ts";
import { topFrame } from "../interpreter/queries.ts";
import type { State } from "../interpreter/state.ts";

/** The status of a run in which nothing more will happen. */
export function statusOf(state: State, dropped: RunRecord["dropped"]): { status: RunStatus; reason?: string } {
  const { conclusion } = topFrame(state);
  if (!conclusion)
    return {
      status: state.stop?.status ?? "paused",
      reason: stopReason(state) ?? "The run stopped with work left to do.",
    };
  if (conclusion.failure) return { status: "failed", reason: conclusion.failure };
  return { status: dropped.every(({ redone }) => redone) ? "completed" : "partial" };
}

export function stopReason({ stop, options: { maxCost, maxAgents } }: State): string | undefined {
  if (!stop || "reason" in stop) return stop?.reason;
  if (stop.limit === "maxCost") return costReason(stop.needed, maxCost);
  return `The run needs at least ${stop.needed} agents, and maxAgents is ${maxAgents}. Resume with a higher --max-agents.`;
}

export function costReason(spent: number, maxCost: number | undefined): string {
  return `The run has spent $${spent.toFixed(4)}, and maxCost is $${maxCost}. Resume with a higher --max-cost.`;
}
