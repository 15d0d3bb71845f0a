import type { State } from "./state.ts";

/** Counts an agent against `maxCost` and `maxAgents`. False, with the run paused, if it may not start. */
export function chargeBudget(state: State, continues: boolean): boolean {
  const { options, cost, agents } = state;
  if (cost >= (options.maxCost ?? Infinity)) state.stop ??= { status: "paused", limit: "maxCost", used: cost };
  else if (continues) return true;
  else if (agents >= options.maxAgents) state.stop ??= { status: "paused", limit: "maxAgents", used: agents };
  else {
    state.agents = agents + 1;
    return true;
  }
  return false;
}
