import { votesOf } from "../../ir/plan/steps.ts";
import { sumUsage, type Usage } from "../contracts/job.ts";
import type { AgentView, Savings } from "../contracts/record.ts";
import { itemsWith, taskAt } from "../interpreter/queries.ts";
import type { State } from "../interpreter/state.ts";

/** Undefined if nothing was saved. */
export function savingsOf(state: State, agents: AgentView[], usage: Usage): Savings | undefined {
  const providerCache = { tokens: usage.cacheRead, cost: 0 };
  const cached = { count: 0, cost: 0 };
  for (const agent of agents) {
    providerCache.cost += agent.saved ?? 0;
    if (!agent.cached) continue;
    cached.count++;
    cached.cost += agent.cached.usage?.cost ?? 0;
  }
  const votersNotNeeded = votersSaved(state);
  return providerCache.tokens + cached.count + votersNotNeeded.count > 0
    ? { providerCache, votersNotNeeded, cached }
    : undefined;
}

function votersSaved(state: State): Savings["votersNotNeeded"] {
  const saved = { count: 0, cost: 0 };
  for (const { facts, voters, ending } of itemsWith(state, (step) => votesOf(step) !== undefined)) {
    if (!voters || !ending) continue;
    const spare = (votesOf(facts.context.step)?.count ?? 0) - voters.length;
    const { cost } = sumUsage(voters.first().map((voter) => taskAt(state, voter).ending?.outcome.usage));
    saved.count += spare;
    saved.cost += (spare * cost) / voters.length;
  }
  return saved;
}
