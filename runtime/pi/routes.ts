// Resolves the model and thinking level (the route) that each step asks for.

import { abridged, nearest } from "../../ir/common/suggest.ts";
import { CLAUDE_TIERS, THINKING_LEVELS, TIERS } from "../../ir/common/vocabulary.ts";
import type { AgentSpec, ThinkingLevel } from "../../ir/plan/plan.ts";
import type { Route } from "../contracts/children.ts";
import { Refusal } from "../contracts/job.ts";
import { type Model, nameOf } from "./host.ts";
import type { Shared } from "./shared.ts";

const PI_DEFAULT_LEVEL = "medium";
const NAMES_SHOWN = 8;

/** What a step gets when it names no model, or no level. */
export interface Defaults {
  /** Throws a `Refusal` when there is none. */
  model(): Model;
  /** The parent's level. Without one, Pi's settings decide. */
  level?: ThinkingLevel;
}

interface Choice {
  model: Model;
  thinkingLevel?: ThinkingLevel;
}

export function noModel(): Refusal {
  return new Refusal("No model is configured. Start `pi`, then use /login and /model, or set a provider's API key.");
}

function noCredentials(model: { provider: string; id: string }): Refusal {
  const { provider } = model;
  return new Refusal(
    `There are no credentials for ${nameOf(model)}. Use /login ${provider} in Pi, or set its API key.`,
  );
}

/** Gives each step's route, or throws a `Refusal`. A pattern is looked up once. */
export function router(shared: Shared, defaults: Defaults): (agent: AgentSpec) => Promise<Route> {
  const { host, piSettings, settings } = shared;
  const tiers = new Map(Object.entries(settings.models));
  const choices = new Map<string | undefined, Promise<Choice>>();

  async function choose(given: string | undefined): Promise<Choice> {
    const name = given && (await tierInPlaceOf(shared, given));
    const pattern = name !== undefined && TIERS.includes(name) ? tiers.get(name) : name;
    const origin = pattern === name ? "" : ` (ultra.models.${name})`;
    // Pi would take the empty name before a bare `:level` for a match of any model.
    if (pattern !== undefined && !pattern.startsWith(":")) return match(shared, pattern, origin);
    const thinkingLevel = pattern === undefined ? defaults.level : bareLevel(pattern, origin);
    const model = defaults.model();
    if (!(await hasCredentials(shared, model))) throw noCredentials(model);
    return { model, thinkingLevel };
  }

  return async ({ model: name, thinkingLevel: asked }) => {
    const choice = choices.get(name) ?? choose(name);
    choices.set(name, choice);
    const { model, thinkingLevel } = await choice;
    // The parent's model need not be registered: `pi --model` takes any id.
    shared.models.set(nameOf(model), model);
    const level =
      (asked === "auto" ? undefined : asked) ??
      thinkingLevel ??
      piSettings.getModelThinkingLevel(model.provider, model.id) ??
      defaults.level ??
      piSettings.getDefaultThinkingLevel() ??
      PI_DEFAULT_LEVEL;
    return { model: nameOf(model), thinkingLevel: host.ai.clampThinkingLevel(model, level) };
  };
}

async function tierInPlaceOf({ host, runtime }: Shared, name: string): Promise<string> {
  const tier = CLAUDE_TIERS.get(name);
  if (!tier) return name;
  const { scopedModels } = await host.agent.resolveModelScopeWithDiagnostics([name], runtime);
  return scopedModels.length > 0 ? name : tier;
}

function bareLevel(pattern: string, origin: string): ThinkingLevel {
  const level = THINKING_LEVELS.find((known) => pattern === `:${known}`);
  if (level && level !== "auto") return level;
  throw new Refusal(`The model "${pattern}"${origin} is no model and none of Pi's thinking levels.`);
}

async function hasCredentials({ runtime }: Shared, { provider }: Model): Promise<boolean> {
  return runtime.hasConfiguredAuth(provider) || (await runtime.checkAuth(provider)) !== undefined;
}

async function match(shared: Shared, pattern: string, origin: string): Promise<Choice> {
  const { host, runtime } = shared;
  // Matching is loose, and would hand a model that lacks credentials to a gateway that lists the same name.
  const exact = find(shared, pattern) ?? find(shared, pattern.replace(/:\w+$/, ""));
  if (exact && !(await hasCredentials(shared, exact))) {
    const gateways = runtime.getAvailableSnapshot().filter(({ id }) => id === nameOf(exact));
    if (gateways.length === 0) throw noCredentials(exact);
    throw new Refusal(
      `There are no credentials for ${nameOf(exact)} at ${exact.provider} itself. To use it through a gateway, name it as ${some(gateways)}.`,
    );
  }

  const { scopedModels, diagnostics } = await host.agent.resolveModelScopeWithDiagnostics([pattern], runtime);
  const [first, second] = scopedModels;
  const subject = `The model "${pattern}"${origin}`;
  if (second) throw new Refusal(`${subject} could be ${some(scopedModels.map(({ model }) => model))}. Name one.`);
  if (first && diagnostics.length === 0) return first;
  if (first) throw new Refusal(`${subject} ends in something that is no thinking level.`);
  const usable = runtime.getAvailableSnapshot();
  if (usable.length === 0) throw noModel();
  const near = nearest(pattern, [...TIERS, ...usable.flatMap((model) => [nameOf(model), model.id])]);
  const help = near ? `Did you mean "${near}"?` : `Usable here: ${some(usable)}.`;
  throw new Refusal(`${subject} matches no model that Pi has credentials for. ${help}`);
}

function some(models: readonly Model[]): string {
  return abridged(models.map(nameOf), NAMES_SHOWN).join(", ");
}

function find({ runtime }: Shared, name: string): Model | undefined {
  const [provider = "", ...id] = name.split("/");
  return runtime.getModel(provider, id.join("/"));
}

export function modelNamed(shared: Shared, name: string): Model {
  const model = shared.models.get(name) ?? find(shared, name);
  if (!model) throw new Error(`The model ${name} is no longer registered with Pi.`);
  return model;
}
