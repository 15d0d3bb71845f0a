// A run's record lists only the outermost phases. Those inside blocks and calls are summed up here.

import type { AgentView, PhaseRecord, RunRecord } from "../../../../runtime/contracts/record.ts";
import type { RunDetails } from "../../../../runtime/report/details.ts";
import { phaseState } from "../../states.ts";
import type { PhaseDescription, PlanDescription } from "../description.ts";

/** What the page shows of a phase's run. An inner phase may have run many times, which `executions` counts. */
export type PhaseRun = Omit<Partial<PhaseRecord>, "status"> & {
  status: string;
  agents: AgentView[];
  executions?: { total: number; completed: number };
};

/** Names a phase within the page: 0 is the workflow itself, and its callees follow. A phase's id holds no slash. */
export function keyOf(workflow: number, id: string): string {
  return `${workflow}/${id}`;
}

type Ends = (PhaseRecord["status"] | undefined)[];

/** By `keyOf`. */
export function phaseRecords(plan: PlanDescription, record?: RunRecord, details?: RunDetails): Map<string, PhaseRun> {
  if (!record) return new Map();
  const agentsAt = Map.groupBy(
    record.phases.flatMap(({ agents }) => agents),
    ({ phase }) => phase,
  );
  const inner = new Map<string, { agents: AgentView[]; ends: Ends }[]>();

  /** Notes the phases inside this one, and gives all of their agents. A callee may be reached by several paths. */
  function agentsInside({ block, calls }: PhaseDescription, workflow: number, path: string): AgentView[] {
    const callee = plan.callees.findIndex(({ name }) => name === calls);
    const owner = block ? workflow : callee + 1;
    return ((block ?? plan.callees[callee])?.phases ?? []).flatMap((phase) => {
      const [own, key] = [`${path}/${phase.id}`, keyOf(owner, phase.id)];
      const ends = details?.innerEnds.get(own);
      if (!ends) return [];
      const found = inner.get(key) ?? [];
      inner.set(key, found);
      const agents = [...(agentsAt.get(own) ?? []), ...agentsInside(phase, owner, own)];
      found.push({ agents, ends });
      return agents;
    });
  }
  for (const phase of plan.phases) agentsInside(phase, 0, phase.id);

  const runs = new Map<string, PhaseRun>();
  for (const phase of record.phases)
    runs.set(keyOf(0, phase.id), { ...phase, status: phaseState(phase.status, record) });
  for (const [key, found] of inner) {
    const agents = found.flatMap(({ agents }) => agents);
    const ends = found.flatMap(({ ends }) => ends).filter((end) => end !== "skipped");
    const executions = { total: ends.length, completed: ends.filter((end) => end === "completed").length };
    runs.set(key, { status: phaseState(statusOf(agents, ends), record), agents, executions });
  }
  return runs;
}

function statusOf(agents: AgentView[], ends: Ends): PhaseRecord["status"] {
  if (agents.some(({ status }) => status === "running")) return "running";
  if (ends.includes(undefined)) return agents.length > 0 || ends.some(Boolean) ? "queued" : "planned";
  const [first = "skipped"] = ends;
  return ends.every((end) => end === first) ? first : "partial";
}
