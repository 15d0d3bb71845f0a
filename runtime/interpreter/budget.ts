import type { State, Task } from "./state.ts";
import { at } from "./table.ts";

/**
 * Counts an agent against `maxCost` and `maxAgents`. False, with the run paused, if it may not start. A phase that
 * cannot finish within `maxAgents` pauses before it spends what is left.
 */
export function chargeBudget(state: State, task: Task): boolean {
  const { options, cost, agents } = state;
  const run = at(state.phases, task.facts.context.phase);
  const needed = agents + run.unstarted;
  if (cost >= (options.maxCost ?? Infinity)) state.stop ??= { status: "paused", limit: "maxCost", needed: cost };
  else if (task.reuse === "continue") return true;
  else if (needed > options.maxAgents) state.stop ??= { status: "paused", limit: "maxAgents", needed };
  else {
    state.agents = agents + 1;
    run.unstarted--;
    return true;
  }
  return false;
}
