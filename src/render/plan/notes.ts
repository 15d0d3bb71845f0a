// What a person should know before running a plan, as sentences.

import type { JsonObject } from "../../../ir/common/json.ts";
import type { Forecast } from "../../../ir/forecast/index.ts";
import type { Plan } from "../../../ir/plan/plan.ts";
import { needsSandbox } from "../../../ir/plan/steps.ts";
import { agentsOf } from "../../../runtime/driver/preflight.ts";
import type { Estimate } from "../../project/estimate.ts";
import { duration } from "../progress-text.ts";
import { plural } from "../terminal.ts";
import { modelOf } from "./agents.ts";
import type { PlanOptions, WorkflowDescription } from "./description.ts";
import { unconfinedTools } from "./enforcement.ts";
import { names } from "./words.ts";

export function limitNotes({ agents, knownAgents }: Forecast, { settings }: PlanOptions): string[] {
  if (!settings) return [];
  const limit = `maxAgents (${settings.maxAgents})`;
  if (knownAgents > settings.maxAgents)
    return [`${knownAgents} agents are already known, which is more than ${limit} allows.`];
  if (agents.max !== null && agents.max <= settings.maxAgents) return [];
  return [`The run could reach ${limit}. It would then pause, and could be resumed with a higher limit.`];
}

export function argumentNotes({ params }: WorkflowDescription): string[] {
  const missing = params.filter(({ required, value }) => required && value === undefined).map(({ name }) => name);
  return missing.length > 0 ? [`A run needs a value for ${names(missing)}. What depends on that is left open.`] : [];
}

export function stepNotes(plan: Plan, args: JsonObject, options: PlanOptions): string[] {
  const phases = [plan, ...plan.callees].flatMap((workflow) => workflow.phases);
  const models = agentsOf(plan, args).map(({ agent }) => modelOf(agent.model, options.settings?.models));
  const unmapped = new Set(models.flatMap(({ requested, resolved }) => (requested && !resolved ? [requested] : [])));
  const unconfined = new Set(phases.flatMap(({ step }) => unconfinedTools(step)));
  const sandboxed = names(phases.filter(needsSandbox).map(({ id }) => id));
  return [
    options.settings?.models &&
      unmapped.size > 0 &&
      `The setting ultra.models does not map ${names([...unmapped])}, so those steps use the default model.`,
    unconfined.size > 0 && `An extension's tool cannot be confined, so no write set binds ${names([...unconfined])}.`,
    sandboxed !== "" &&
      (options.settings?.sandbox === false
        ? `The sandbox is off, so programs in ${sandboxed} are not held to their write sets.`
        : `A run needs the operating system's sandbox, for ${sandboxed}.`),
  ].filter((note) => typeof note === "string");
}

export function estimateText(runs: Estimate): string {
  if (runs.length === 0) return "None, as this project has no finished run of this workflow.";
  const spread = (key: keyof Estimate[number], show: (value: number) => string) => {
    const values = runs.map((run) => run[key]);
    return [...new Set([Math.min(...values), Math.max(...values)].map(show))].join(" to ");
  };
  const spent = runs.some(({ cost }) => cost > 0)
    ? spread("cost", (cost) => `$${cost.toFixed(cost < 0.1 ? 3 : 2)}`)
    : `${spread("tokens", (tokens) => tokens.toLocaleString("en"))} tokens`;
  return `About ${spent} and ${spread("milliseconds", duration)}, going by ${plural(runs.length, "earlier run")}.`;
}
