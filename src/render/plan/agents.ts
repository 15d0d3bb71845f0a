// Describes a step's model, level and role, which may be references, and its fallback.
import { CLAUDE_TIERS, TIERS } from "../../../grammar/vocabulary.ts";
import { splitModel, textsAt } from "../../../ir/evaluation/agents.ts";
import { asText } from "../../../ir/evaluation/evaluate.ts";
import { type Knowledge, knownValue } from "../../../ir/forecast/knowledge.ts";
import type { Choice, ModelKeys, PromptStep, Step } from "../../../ir/plan/plan.ts";
import { agentOf, votesOf } from "../../../ir/plan/steps.ts";
import type { Settings } from "../../project/project.ts";
import type { AgentDescription, ModelDescription } from "./description.ts";
import { unconfinedTools } from "./enforcement.ts";
import { names } from "./words.ts";

/** Absent when no settings were given. */
type Tiers = Settings["models"] | undefined;

export function describeAgent(step: Step, knowledge: Knowledge, tiers: Tiers): AgentDescription | undefined {
  const agent = agentOf(step);
  if (!agent) return undefined;
  const { chosen, fallback } = keysOf(step);
  const { tools, schema } = agent;
  const own = describeKeys(chosen ?? agent, knowledge, tiers);
  const role = chosen ? chosen.role : agent.role?.name;
  const inherited = chosen?.roles.some(({ model }) => model) ? { text: "that of the role" } : modelOf(undefined, tiers);
  return {
    model: own.model ?? inherited,
    thinkingLevel: own.thinkingLevel,
    role: spelled(settled(role, knowledge), knowledge),
    roles: (chosen?.roles ?? (agent.role ? [agent.role] : [])).map(({ name, instructions }) => ({
      name,
      instructions,
    })),
    fallback: fallback && describeKeys(fallback, knowledge, tiers),
    tools,
    unconfined: unconfinedTools(step),
    votes: votesOf(step),
    schema,
  };
}

/** The model, level and role that references give one item, as far as they are known. */
export function chosenFor(step: Step, knowledge: Knowledge, tiers: Tiers): string[] | undefined {
  const { chosen } = keysOf(step);
  const [model, level, role] = [chosen?.model, chosen?.thinkingLevel, chosen?.role].map((key) => {
    const value = typeof key === "object" ? settled(key, knowledge) : undefined;
    return typeof value === "string" ? value : undefined;
  });
  const parts = [model && modelOf(model, tiers).text, level && `thinking ${level}`, role && `role ${role}`];
  return chosen && parts.filter((part): part is string => Boolean(part));
}

export function modelOf(requested: string | undefined, tiers: Tiers): ModelDescription {
  const { model, level } = splitModel(requested);
  const thinking = level ? `, thinking ${level}` : "";
  if (!model) return { text: `the default model${thinking}` };
  const standIn = CLAUDE_TIERS.get(model);
  const note = standIn ? ` (or the ${standIn} tier, if Pi has no such model)` : "";
  if (!TIERS.includes(model)) return { requested, resolved: model, text: model + note + thinking };
  if (!tiers) return { requested, text: `the ${model} tier${thinking}` };
  const resolved = Object.entries(tiers).find(([tier]) => tier === model)?.[1];
  const text = resolved ? `${resolved} (${model})` : `the default model (${model} is not mapped)`;
  return { requested, resolved, text: text + thinking };
}

function keysOf(step: Step): Pick<PromptStep, "chosen" | "fallback"> {
  return "agent" in step ? step : {};
}

function describeKeys(keys: ModelKeys, knowledge: Knowledge, tiers: Tiers): NonNullable<AgentDescription["fallback"]> {
  const model = settled(keys.model, knowledge);
  const thinkingLevel = spelled(settled(keys.thinkingLevel, knowledge), knowledge);
  if (typeof model !== "object")
    return { model: model === undefined ? undefined : modelOf(model, tiers), thinkingLevel };
  const options = optionsOf(model, knowledge).map((option) => modelOf(option, tiers));
  const text = withOptions(
    model,
    options.map((option) => option.text),
  );
  return { model: { requested: model.reference.text, text, options }, thinkingLevel };
}

/** A reference whose value is already known counts as that value. */
function settled(key: string | Choice | undefined, knowledge: Knowledge): string | Choice | undefined {
  if (typeof key !== "object") return key;
  const known = knownValue({ kind: "reference", reference: key.reference }, knowledge);
  if (known === undefined) return key;
  return known === null ? undefined : asText(known);
}

function optionsOf({ values, arguments: paths }: Choice, { args }: Knowledge): string[] {
  return [...new Set([...values, ...paths.flatMap((path) => textsAt(args, path))])];
}

function spelled(key: string | Choice | undefined, knowledge: Knowledge): string | undefined {
  return typeof key === "object" ? withOptions(key, optionsOf(key, knowledge)) : key;
}

function withOptions({ reference }: Choice, options: string[]): string {
  return `${reference.text}: ${options.length > 0 ? names(options, "or") : "from the arguments"}`;
}
