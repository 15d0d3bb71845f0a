// Estimates a run's cost and time from the project's earlier runs of the same workflow.

import type { JsonObject } from "../../ir/common/json.ts";
import { forecast } from "../../ir/forecast/index.ts";
import type { Bounds, Plan } from "../../ir/plan/plan.ts";
import { Refusal, sumUsage, tokensOf } from "../../runtime/contracts/job.ts";
import type { PhaseRecord, RunRecord } from "../../runtime/contracts/record.ts";
import { listRuns, readRun } from "../../runtime/run.ts";

/** What each earlier run, newest first, would come to with this plan's numbers of agents. */
export type Estimate = { cost: number; tokens: number; milliseconds: number }[];

const MOST_RUNS = 5;
/** Reading a run takes time in proportion to its agents, so older runs are left out past this many. */
const MOST_AGENTS_READ = 5000;
const USUAL_CONCURRENCY = 8;

/** A run that reused work says too little about the time, and one that stopped early too little about the cost. */
export async function estimateOf(store: string, plan: Plan, args: JsonObject): Promise<Estimate> {
  const usable = (await listRuns(store)).filter(
    ({ workflow, status, counts }) =>
      workflow === plan.name && counts.reused === 0 && (status === "completed" || status === "partial"),
  );
  if (usable.length === 0) return [];
  const { phases } = forecast(plan, args);
  const bounds = new Map(plan.phases.map(({ id }, index) => [id, phases[index]?.agents]));
  const estimate: Estimate = [];
  let agentsRead = 0;
  for (const { runId, counts } of usable.slice(0, MOST_RUNS)) {
    if (agentsRead > MOST_AGENTS_READ) break;
    agentsRead += counts.completed;
    try {
      estimate.push(scaled((await readRun(store, runId)).record, bounds));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
    }
  }
  return estimate;
}

function scaled({ phases, startedAt, endedAt = startedAt }: RunRecord, bounds: Map<string, Bounds | undefined>) {
  const total = { cost: 0, tokens: 0, before: 0, now: 0 };
  for (const phase of phases) {
    const { min, max } = bounds.get(phase.id) ?? { min: 0, max: 0 };
    const had = phase.agents.filter(({ usage }) => usage).length;
    const expected = Math.max(min, Math.min(had, max ?? had));
    const spent = sumUsage(phase.agents.map(({ usage }) => usage));
    const waves = (agents: number) => Math.ceil(agents / USUAL_CONCURRENCY);
    total.cost += had && (spent.cost * expected) / had;
    total.tokens += had && (tokensOf(spent) * expected) / had;
    total.before += spanOf(phase);
    total.now += spanOf(phase) * (had ? waves(expected) / waves(had) : 1);
  }
  const milliseconds = Math.round((endedAt - startedAt) * (total.before ? total.now / total.before : 1));
  return { cost: total.cost, tokens: Math.round(total.tokens), milliseconds };
}

function spanOf({ agents }: PhaseRecord): number {
  const first = agents.reduce((least, { startedAt = least }) => Math.min(least, startedAt), Number.POSITIVE_INFINITY);
  return Math.max(0, agents.reduce((most, { endedAt = most }) => Math.max(most, endedAt), 0) - first);
}
