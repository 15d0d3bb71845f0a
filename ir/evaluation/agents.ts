// Works out the model, level, role and tools of a prompt step: for one item, or all that a run can ask for.

import type { Json, JsonObject } from "../common/json.ts";
import { listed } from "../common/suggest.ts";
import { READ_TOOLS, THINKING_LEVELS } from "../common/vocabulary.ts";
import type {
  AgentSpec,
  Choice,
  ModelKeys,
  Options,
  Path,
  Phase,
  Plan,
  PromptStep,
  RoleSpec,
  Workflow,
} from "../plan/plan.ts";
import { isCall } from "../plan/steps.ts";
import { evaluate } from "./evaluate.ts";
import { asText, EvaluationError, type Scope, visit } from "./paths.ts";

export function levelNamed(name: string | undefined): AgentSpec["thinkingLevel"] {
  return THINKING_LEVELS.find((level) => level === name);
}

/** Other text after a colon is a part of the model's name, as in `llama3:8b`. */
export function splitModel(written = ""): { model: string; level: AgentSpec["thinkingLevel"] } {
  const colon = written.lastIndexOf(":");
  const level = colon < 0 ? undefined : levelNamed(written.slice(colon + 1));
  return { model: level ? written.slice(0, colon) : written, level };
}

interface AgentKeys {
  tools?: string[];
  model?: string;
  thinkingLevel?: string;
}

/** The step's own keys win over the role's, and `thinkingLevel` over a `:level` beside it. */
export function mergeAgent(keys: AgentKeys, role: RoleSpec | undefined): AgentSpec {
  const agent: AgentSpec = { tools: keys.tools ?? role?.tools ?? [...READ_TOOLS] };
  const own = splitModel(keys.model);
  const inherited = splitModel(role?.model);
  const model = own.model || inherited.model;
  const level = levelNamed(keys.thinkingLevel) ?? own.level ?? role?.thinkingLevel ?? inherited.level;
  if (model) agent.model = model;
  if (level) agent.thinkingLevel = level;
  if (role) agent.role = { name: role.name, instructions: role.instructions };
  return agent;
}

/** The values that a key takes. Undefined is the key not given. */
type Values = (key: string | Choice | undefined) => (string | undefined)[];

function firstAgents({ agent, chosen }: PromptStep, values: Values): AgentSpec[] {
  if (!chosen) return [agent];
  const roles = values(chosen.role).map((name) => {
    const role = chosen.roles.find((each) => each.name === name);
    if (role || name === undefined) return role;
    const names = listed(
      chosen.roles.map((each) => each.name),
      "or",
    );
    throw new EvaluationError(`\`${name}\` is no role that this step can take; choose ${names}.`);
  });
  return models(chosen, values).flatMap((keys) =>
    roles.map((role) => ({ ...mergeAgent({ ...keys, tools: chosen.tools }, role), schema: agent.schema })),
  );
}

function fallbackAgents(first: AgentSpec, fallback: ModelKeys, values: Values): AgentSpec[] {
  return models(fallback, values).map((keys) => ({
    ...first,
    ...mergeAgent({ ...keys, tools: first.tools }, undefined),
  }));
}

function models(keys: ModelKeys, values: Values): AgentKeys[] {
  const levels = values(keys.thinkingLevel);
  const wrong = levels.find((level) => level !== undefined && !levelNamed(level));
  if (wrong !== undefined)
    throw new EvaluationError(`\`${wrong}\` is no thinking level; choose ${listed(THINKING_LEVELS, "or")}.`);
  return values(keys.model).flatMap((model) => levels.map((thinkingLevel) => ({ model, thinkingLevel })));
}

/** Callers cache what they derive from an agent by its identity, so equal choices give the same object. */
const known = new WeakMap<AgentSpec, Map<string, AgentSpec>>();

/** The agent for one item: for its first attempt, or for its `fallback`. */
export function agentFor(step: PromptStep, scope: Scope, fallback = false): AgentSpec {
  if (!step.chosen && !fallback) return step.agent;
  const values: Values = (key) => {
    const value = typeof key === "object" ? evaluate(key.reference, scope) : key;
    return [value === null || value === undefined ? undefined : asText(value)];
  };
  const [first = step.agent] = firstAgents(step, values);
  const [agent = first] = fallback ? fallbackAgents(first, step.fallback ?? {}, values) : [];
  const agents = known.get(step.agent) ?? new Map<string, AgentSpec>();
  const key = JSON.stringify([agent.model, agent.thinkingLevel, agent.role?.name]);
  if (!agents.has(key)) known.set(step.agent, agents.set(key, agent));
  return agents.get(key) ?? agent;
}

/**
 * Every agent that a run can ask for, with fallbacks, resolvers, blocks and callees. `args` has its defaults bound; without it,
 * what depends on the arguments is left out. Throws for an argument that names no role or level.
 */
export function possibleAgents(
  plan: Plan,
  args?: JsonObject,
): { workflow: Workflow; phase: Phase; agent: AgentSpec }[] {
  const passed = passedValues(plan, args);
  return [plan, ...plan.callees].flatMap((workflow) => {
    const values: Values = (key) => {
      if (typeof key !== "object") return [key];
      return [...optionsIn(key, passed.get(workflow)), ...(key.optional ? [undefined] : [])];
    };
    return workflow.phases.flatMap((phase) => {
      const { step } = phase;
      const fallback = step.form === "prompt" && step.fallback;
      const firsts = step.form === "prompt" ? firstAgents(step, values) : [];
      const others = fallback ? firsts.flatMap((first) => fallbackAgents(first, fallback, values)) : [];
      return [...firsts, ...others, ...(phase.resolve ? [phase.resolve] : [])].map((agent) => ({
        workflow,
        phase,
        agent,
      }));
    });
  });
}

/** The texts that a workflow can be given at a path in its arguments. */
type Passed = (path: Path) => string[];

function optionsIn(options: Options, passed: Passed | undefined): string[] {
  return [...new Set([...options.values, ...options.arguments.flatMap((path) => passed?.(path) ?? [])])];
}

/** The values at a path in some arguments, as text. */
export function textsAt(args: Json, path: Path): string[] {
  const texts: string[] = [];
  visit(args, path, { root: "args", path, text: "", filters: [], lenient: true }, (value) => texts.push(asText(value)));
  return texts;
}

function passedValues(plan: Plan, args: JsonObject = {}): Map<Workflow, Passed> {
  const passed = new Map<Workflow, Passed>([[plan, (path) => textsAt(args, path)]]);
  const calls = new Map<string, string[]>();
  // Callers come after their callees in the plan, so in reverse each is complete before it is read.
  for (const workflow of [plan, ...plan.callees.toReversed()]) {
    const own = passed.get(workflow);
    for (const step of workflow.phases.map((phase) => phase.step).filter(isCall)) {
      const callee = plan.callees[step.callee];
      const keyOf = (path: Path) => JSON.stringify([step.callee, path]);
      if (callee && own) passed.set(callee, step.form === "block" ? own : (path) => calls.get(keyOf(path)) ?? []);
      for (const { path, ...options } of (step.form === "call" && step.passes) || []) {
        calls.set(keyOf(path), [...new Set([...(calls.get(keyOf(path)) ?? []), ...optionsIn(options, own)])]);
      }
    }
  }
  return passed;
}
