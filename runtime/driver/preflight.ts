import type { JsonObject } from "../../ir/common/json.ts";
import { bindArguments } from "../../ir/evaluation/arguments.ts";
import { forecast } from "../../ir/forecast/index.ts";
import type { AgentSpec, Plan } from "../../ir/plan/plan.ts";
import type { Children, Route } from "../contracts/children.ts";
import { Refusal } from "../contracts/job.ts";
import { routeRequest } from "../resume/identity.ts";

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

/** One for each way in which the plan's steps ask for a model and tools. */
export function needsOf(plan: Plan): { phase: string; agent: AgentSpec }[] {
  const needs = new Map<string, { phase: string; agent: AgentSpec }>();
  for (const workflow of [plan, ...plan.callees]) {
    for (const { id, step } of workflow.phases) {
      if (step.form !== "prompt") continue;
      const request = `${routeRequest(step.agent)} ${step.agent.tools}`;
      if (!needs.has(request))
        needs.set(request, { phase: workflow === plan ? id : `${workflow.name}/${id}`, agent: step.agent });
    }
  }
  return [...needs.values()];
}

export async function resolveRoutes(plan: Plan, children: Children | undefined): Promise<[string, Route][]> {
  const needs = needsOf(plan);
  const routes = (await children?.resolve(needs)) ?? [];
  return [
    ...new Map(routes.flatMap((route, index) => (needs[index] ? [[routeRequest(needs[index].agent), route]] : []))),
  ];
}
