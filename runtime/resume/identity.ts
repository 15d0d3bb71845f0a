import { canonical, digest } from "../../ir/common/json.ts";
import type { AgentSpec } from "../../ir/plan/plan.ts";
import type { Route } from "../contracts/children.ts";
import type { Job } from "../contracts/job.ts";
import type { State, Task } from "../interpreter/state.ts";
import { at } from "../interpreter/table.ts";
import { phasePathOf } from "./phase-path.ts";

export type Routes = Map<string, Route>;

export function routeRequest({ model, thinkingLevel }: AgentSpec): string {
  return `${model ?? ""}:${thinkingLevel ?? ""}`;
}

export function routeOf(routes: Routes, agent: AgentSpec): Route {
  const route = routes.get(routeRequest(agent));
  if (!route) throw new Error(`No model was resolved for "${routeRequest(agent)}".`);
  return route;
}

const KEY_PARTS = ["assignment", "write set", "earlier writers", "schema, role or tools", "model or thinking level"];

/** Names what makes a job the same work. Position, phase id, summary and limits are no part of it. */
export function keyMaker(routes: Routes): (job: Job) => string {
  const agentKeys = new Map<AgentSpec, string>();
  const agentKey = (agent: AgentSpec): string => {
    const { model, thinkingLevel } = routeOf(routes, agent);
    const setup = canonical([agent.schema ?? null, agent.role?.instructions ?? null, agent.tools.toSorted()]);
    const key = `${short(setup)}.${short(`${model}:${agent.thinkingLevel === "auto" ? "auto" : thinkingLevel}`)}`;
    agentKeys.set(agent, key);
    return key;
  };
  return (job) => {
    const tree = job.trees.at(-1)?.id ?? "";
    const voter = job.id.includes("#") ? job.id.slice(job.id.indexOf("#") + 1) : "1";
    const assignment =
      job.form === "command" ? JSON.stringify(job.argv) : `${JSON.stringify(job.writeIsolation ?? "")}${job.prompt}`;
    const writes =
      job.writes.kind === "paths"
        ? short(JSON.stringify(job.writes.patterns.map(({ glob }) => glob).sort()))
        : job.writes.kind;
    const agent = job.form === "command" ? "." : (agentKeys.get(job.agent) ?? agentKey(job.agent));
    return `${digest(`${tree}#${voter}${assignment}`)}.${writes}.${job.after.slice(0, 16)}.${agent}`;
  };
}

function short(text: string): string {
  return digest(text).slice(0, 12);
}

export function differences(before: string, after: string): string[] {
  const [old, now] = [before.split("."), after.split(".")];
  return KEY_PARTS.filter((_, part) => old[part] !== now[part]);
}

/** Which step and item a job is, even when its position or its prompt has changed. */
export function slotOf(state: State, task: Task): string {
  return digest(
    phasePathOf(task) + canonical([task, ...callsAround(state, task)].map(({ facts }) => facts.item.value)),
  );
}

export function placeOf(state: State, task: Task): { slot: string; calls: string[] } {
  return { slot: slotOf(state, task), calls: callsAround(state, task).map((call) => slotOf(state, call)) };
}

/** Innermost first. */
export function callsAround(state: State, task: Task): Task[] {
  const { caller } = task.facts.site.frame;
  if (caller === undefined) return [];
  const call = at(state.tasks, caller);
  return [call, ...callsAround(state, call)];
}
