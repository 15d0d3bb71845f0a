// The checks that a run passes before anything is spent. Each throws a `Refusal`.

import type { JsonObject } from "../../ir/common/json.ts";
import { bindArguments } from "../../ir/evaluation/arguments.ts";
import { forecast } from "../../ir/forecast/index.ts";
import type { AgentSpec, Plan } from "../../ir/plan/plan.ts";
import { agentOf } from "../../ir/plan/steps.ts";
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
  const needs = needsOf(plan);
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

/** One for each way in which the plan's steps ask for a model and tools. */
function needsOf(plan: Plan): { phase: string; agent: AgentSpec }[] {
  const needs = new Map<string, { phase: string; agent: AgentSpec }>();
  for (const workflow of [plan, ...plan.callees]) {
    for (const { id, step } of workflow.phases) {
      const agent = agentOf(step);
      if (!agent) continue;
      const request = `${routeRequest(agent)} ${agent.tools}`;
      if (!needs.has(request)) needs.set(request, { phase: workflow === plan ? id : `${workflow.name}/${id}`, agent });
    }
  }
  return [...needs.values()];
}
