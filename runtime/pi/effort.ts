// Asks the decision model (`ultra.effortModel`) for the thinking level of steps that set it to "auto".
import type {
  ClassifierApi,
  ClassifierContext,
  ClassifierModel,
  ClassifierQuestion,
  ClassifierResult,
  ProviderResponse,
} from "@earendil-works/pi-ai";
import type { ThinkingLevel } from "../../ir/plan/plan.ts";
import { type AgentJob, Refusal, type Usage } from "../contracts/job.ts";
import { classify } from "./error-classes.ts";
import type { Gates } from "./gates.ts";
import { type Model, nameOf } from "./host.ts";
import { usageOf } from "./meter.ts";
import type { Shared } from "./shared.ts";
import { clip } from "./transcript.ts";

const TIME_LIMIT_MS = 10_000;
/** Prompts get about half of the decision model's context, at four characters a token. */
const CHARACTERS_PER_CONTEXT_TOKEN = 2;

const LEVEL_CRITERIA: Record<ThinkingLevel, string> = {
  off: "Copying, looking up or reformatting, with nothing to work out.",
  minimal: "One obvious step.",
  low: "A few routine steps, where the way is clear.",
  medium: "Several steps that depend on each other, or weighing evidence from a few places.",
  high: "Subtle reasoning, such as tracing a fault through interacting parts or choosing between designs.",
  xhigh: "Long chains of subtle reasoning with many constraints at once.",
  max: "The hardest problems, where less thought would probably give a wrong answer.",
};

interface Control {
  signal: AbortSignal;
  onUsage(model: string, usage: Usage): void;
}

export type DecisionModel = ClassifierModel<ClassifierApi>;

export async function findDecisionModel({ runtime }: Shared, name: string): Promise<DecisionModel> {
  const usable = await runtime.getAvailableOfType("classifier");
  const byId = usable.filter(({ id }) => id === name);
  const model = usable.find((one) => nameOf(one) === name) ?? (byId.length === 1 && !name.includes("/") && byId[0]);
  if (model) return model;
  const help = usable.length > 0 ? `Usable here: ${usable.map(nameOf).join(", ")}.` : "None is usable here.";
  throw new Refusal(
    `The setting ultra.effortModel, "${name}", is no decision model that Pi has credentials for. ${help}`,
  );
}

/** Asks about the whole batch in one request. A step with one level to choose from is left out. */
export async function chooseLevels(
  shared: Shared,
  gates: Gates,
  decider: DecisionModel,
  batch: { job: AgentJob; model: Model }[],
  control: Control,
): Promise<(ThinkingLevel | undefined)[]> {
  const steps = batch.map(({ job, model }, index) => ({
    key: `task${index}`,
    job,
    levels: shared.host.ai.getSupportedThinkingLevels(model),
  }));
  const open = steps.filter(({ levels }) => levels.length > 1);
  if (open.length === 0) return batch.map(() => undefined);

  const room = Math.floor((decider.contextWindow * CHARACTERS_PER_CONTEXT_TOKEN) / open.length);
  const tasks = open.map(({ key, job }) => [key, { prompt: clip(job.prompt, room), tools: job.agent.tools }]);
  const questions = open.map(({ key, levels }) => [key, question(key, levels)]);
  const context = { state: Object.fromEntries(tasks), questions: Object.fromEntries(questions) };
  const answers = await ask(shared, gates, decider, context, control);
  return steps.map(({ key, levels }) => {
    const answer = answers[key];
    return levels.find((level) => answer?.type === "choice" && answer.choice === level);
  });
}

/** One try, and none while the model is rate limited: the steps are waiting, and each has a default. */
async function ask(
  { host, runtime }: Shared,
  gates: Gates,
  decider: DecisionModel,
  context: ClassifierContext,
  control: Control,
): Promise<ClassifierResult["answers"]> {
  const gate = gates.of(decider);
  const held = new AbortController();
  const signal = AbortSignal.any([control.signal, held.signal, AbortSignal.timeout(TIME_LIMIT_MS)]);
  const ticket = await gate.enter(signal, ({ until }) => until && held.abort(), "last");
  if (!("sentAt" in ticket)) return {};
  try {
    const observed = {};
    const onResponse = (response: ProviderResponse) => void Object.assign(observed, response);
    const result = await runtime.classify(decider, context, { signal, onResponse, maxRetries: 0 });
    if (result.usage) control.onUsage(nameOf(decider), usageOf(result.usage));
    if (result.stopReason === "error") gates.report(decider, ticket, classify(host, result, observed));
    else if (!signal.aborted) gate.succeeded(ticket);
    return result.answers;
  } finally {
    gate.leave(ticket);
  }
}

function question(key: string, levels: ThinkingLevel[]): ClassifierQuestion {
  return {
    type: "choice",
    instructions: `What is the least reasoning effort with which a coding agent would do ${key} well? Length is not difficulty.`,
    criteria: Object.fromEntries(levels.map((level) => [level, LEVEL_CRITERIA[level]])),
  };
}
