// A route is the model and thinking level that a step's request for them was resolved to.

import type { AgentSpec } from "../../ir/plan/plan.ts";
import type { Route } from "../contracts/children.ts";

/** By `routeRequest`. */
export type Routes = Map<string, Route>;

export function routeRequest({ model, thinkingLevel }: AgentSpec): string {
  return `${model ?? ""}:${thinkingLevel ?? ""}`;
}

export function routeOf(routes: Routes, agent: AgentSpec): Route {
  const route = routes.get(routeRequest(agent));
  if (!route) throw new Error(`No model was resolved for "${routeRequest(agent)}".`);
  return route;
}
