// A run's record lists only the outermost phases. Those inside blocks and calls are summed up here from their agents.

import type { AgentView, PhaseRecord, RunRecord } from "../../../../runtime/contracts/record.ts";
import { phaseState } from "../../states.ts";
import type { LevelDescription, PlanDescription } from "../description.ts";

/** What the page shows of a phase's run. An inner phase has no `items`, as it may have run many times. */
export type PhaseRun = Omit<Partial<PhaseRecord>, "status"> & { status: string; agents: AgentView[] };

/** Names a phase within the page: 0 is the workflow itself, and its callees follow. A phase's id holds no slash. */
export function keyOf(workflow: number, id: string): string {
  return `${workflow}/${id}`;
}

/** By `keyOf`. */
export function phaseRecords(plan: PlanDescription, record: RunRecord | undefined): Map<string, PhaseRun> {
  if (!record) return new Map();
  const inner = new Map<string, AgentView[][]>();
  function addInner({ phases }: LevelDescription, workflow: number, agentsOf: Map<string, AgentView[]>, depth: number) {
    for (const { id, block, calls } of phases) {
      const agents = agentsOf.get(id);
      if (!agents) continue;
      if (depth > 0) inner.set(keyOf(workflow, id), [...(inner.get(keyOf(workflow, id)) ?? []), agents]);
      const callee = plan.callees.findIndex(({ name }) => name === calls);
      const level = block ?? plan.callees[callee];
      const byPhase = level && Map.groupBy(agents, ({ phase = "" }) => phase.split("/")[depth + 1] ?? "");
      if (level && byPhase) addInner(level, block ? workflow : callee + 1, byPhase, depth + 1);
    }
  }
  addInner(plan, 0, new Map(record.phases.map(({ id, agents }) => [id, agents])), 0);
  const runs = new Map<string, PhaseRun>();
  for (const phase of record.phases)
    runs.set(keyOf(0, phase.id), { ...phase, status: phaseState(phase.status, record) });
  for (const [key, groups] of inner) {
    const agents = groups.flat();
    runs.set(key, { status: phaseState(statusOf(agents), record), agents });
  }
  return runs;
}

function statusOf(agents: AgentView[]): PhaseRecord["status"] {
  const statuses = new Set(agents.filter(({ fallback }) => fallback !== "first").map(({ status }) => status));
  if (statuses.has("running")) return "running";
  if (statuses.has("queued")) return "queued";
  return !statuses.has("dropped") ? "completed" : statuses.has("completed") ? "partial" : "dropped";
}
