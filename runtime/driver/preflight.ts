// The checks that a run passes before anything is spent. Each throws a `Refusal`.

import type { JsonObject } from "../../ir/common/json.ts";
import { possibleAgents } from "../../ir/evaluation/agents.ts";
import { bindArguments } from "../../ir/evaluation/arguments.ts";
import { EvaluationError } from "../../ir/evaluation/evaluate.ts";
import { forecast } from "../../ir/forecast/index.ts";
import type { AgentSpec, Plan } from "../../ir/plan/plan.ts";
import type { Route } from "../contracts/children.ts";
import { Refusal } from "../contracts/job.ts";
import { routeRequest } from "../identity/routes.ts";
import type { Begin } from "../journal/entries.ts";
import type { RunServices } from "./services.ts";

export function boundArguments(plan: Plan, given: JsonObject): JsonObject {
  const { args, errors } = bindArguments(plan.params, given);
  if (errors.length > 0) throw new Refusal(errors.join("\n"));
  return args;
}

export function checkKnownAgents(plan: Plan, args: JsonObject, maxAgents: number): void {
  const { knownAgents } = forecast(plan, args);
  if (knownAgents <= maxAgents) return;
  throw new Refusal(
    `"${plan.name}" will start at least ${knownAgents} agents, and maxAgents is ${maxAgents}. Raise it with --max-agents, or in the setting ultra.maxAgents.`,
  );
}

/** Checks the arguments, the workspace and every model and tool. Gives the entry with which the process begins. */
export async function preflight(
  plan: Plan,
  given: JsonObject,
  options: Begin["options"],
  { workspace, worker }: Pick<RunServices, "workspace" | "worker">,
): Promise<Begin> {
  const args = boundArguments(plan, given);
  await workspace.check(plan);
  const fingerprint = workspace.fingerprint();
  // Git works while Pi loads. Its failure is met below, unless a refusal comes first.
  fingerprint.catch(() => undefined);
  const needs = needsOf(plan, args);
  const resolved = await worker.resolve(needs);
  const routes = [...new Map(needs.map(({ agent }, index) => [routeRequest(agent), resolved[index] as Route]))];
  return {
    type: "begin",
    plan,
    given,
    args,
    options,
    routes,
    outputs: workspace.outputFiles(),
    files: await fingerprint,
  };
}

/** One for each way in which the plan's steps can ask for a model and tools. */
export function needsOf(plan: Plan, args: JsonObject): { phase: string; agent: AgentSpec }[] {
  const needs = new Map<string, { phase: string; agent: AgentSpec }>();
  for (const { workflow, phase, agent } of agentsOf(plan, args)) {
    const request = `${routeRequest(agent)} ${agent.tools}`;
    if (!needs.has(request))
      needs.set(request, { phase: workflow === plan ? phase.id : `${workflow.name}/${phase.id}`, agent });
  }
  return [...needs.values()];
}

/** Refuses an argument that should name a role or a thinking level and does not. */
export function agentsOf(plan: Plan, args: JsonObject): ReturnType<typeof possibleAgents> {
  try {
    return possibleAgents(plan, args);
  } catch (error) {
    throw error instanceof EvaluationError ? new Refusal(error.message) : error;
  }
}
