// What each form of step is and needs. Code elsewhere asks here, or switches over every form, and never tests for one
// form and assumes the rest. So a new form makes the type checker list each place that must handle it.

import { SHELL_TOOLS } from "../common/vocabulary.ts";
import type {
  AgentSpec,
  BlockStep,
  CallStep,
  Choice,
  CommandStep,
  JsonSchema,
  Phase,
  PromptStep,
  Step,
  Text,
  Value,
} from "./plan.ts";

/** A step that a worker carries out. It holds a slot while it runs. */
export type JobStep = PromptStep | CommandStep;

/** The key under which a step's work is written in the source. */
export type WorkKey = "prompt" | "command" | "args" | "phases" | "value" | "apply" | "ask";

interface StepForm<Of extends Step> {
  /** `job`: a worker runs it. `call`: the interpreter runs other phases in its place. Any other form is its own way. */
  runs: Of extends JobStep ? "job" : Of extends CallStep | BlockStep ? "call" : Of["form"];
  /** The key that gives a step this form in the source. */
  key: string;
  workKey: WorkKey;
  /** What is written under `workKey`, and under `env`, `stdin` or `draft`. A block's phases are in its callee. */
  work(step: Of): Value[];
  /** Absent when it starts no agent of its own. */
  agent(step: Of): AgentSpec | undefined;
  /** The tools that its work amounts to, which a parent session must have to run it. */
  tools(step: Of): readonly string[];
  /** An index into the plan's `callees`. */
  callee(step: Of): number | undefined;
}

const none = () => undefined;

export const textValue = (template: Text): Value => ({ kind: "text", template });

const FORMS: { [Form in Step["form"]]: StepForm<Extract<Step, { form: Form }>> } = {
  prompt: {
    runs: "job",
    key: "prompt",
    workKey: "prompt",
    work: ({ prompt }) => [textValue(prompt)],
    agent: ({ agent }) => agent,
    tools: ({ agent }) => agent.tools,
    callee: none,
  },
  command: {
    runs: "job",
    key: "command",
    workKey: "command",
    work: ({ command, env = [], stdin }) =>
      [...command, ...env.map(([, value]) => value), ...(stdin ? [stdin] : [])].map(textValue),
    agent: none,
    tools: () => ["bash"],
    callee: none,
  },
  call: {
    runs: "call",
    key: "workflow",
    workKey: "args",
    work: ({ args }) => [args],
    agent: none,
    tools: () => [],
    callee: ({ callee }) => callee,
  },
  block: {
    runs: "call",
    key: "phases",
    workKey: "phases",
    work: () => [],
    agent: none,
    tools: () => [],
    callee: ({ callee }) => callee,
  },
  value: {
    runs: "value",
    key: "value",
    workKey: "value",
    work: ({ value }) => [value],
    agent: none,
    tools: () => [],
    callee: none,
  },
  apply: {
    runs: "apply",
    key: "apply",
    workKey: "apply",
    work: ({ patches }) => [{ kind: "reference", reference: patches }],
    agent: none,
    tools: () => ["write"],
    callee: none,
  },
  ask: {
    runs: "ask",
    key: "ask",
    workKey: "ask",
    work: ({ question, draft }) => [textValue(question), ...(draft ? [draft] : [])],
    agent: none,
    tools: () => [],
    callee: none,
  },
};

export function formOf(step: Step): StepForm<Step> {
  return FORMS[step.form];
}

export const isJob = (step: Step): step is JobStep => formOf(step).runs === "job";
export const isCall = (step: Step): step is CallStep | BlockStep => formOf(step).runs === "call";
export const agentOf = (step: Step) => formOf(step).agent(step);
export const toolsOf = (step: Step) => formOf(step).tools(step);
export const calleeOf = (step: Step) => formOf(step).callee(step);

/** Absent when one agent, or none, answers for each item. */
export function votesOf(step: Step): PromptStep["votes"] {
  return "votes" in step ? step.votes : undefined;
}

/** The schema that its result, or a command's `json`, must fit. */
export function schemaOf(step: Step): JsonSchema | undefined {
  return "schema" in step ? step.schema : agentOf(step)?.schema;
}

export function isApproval(step: Step): boolean {
  return step.form === "ask" && step.schema === undefined;
}

/** The references that choose its agent. */
export function choicesOf(step: Step): Choice[] {
  if (step.form !== "prompt") return [];
  const { chosen, fallback } = step;
  const keys = [chosen?.model, chosen?.thinkingLevel, chosen?.role, fallback?.model, fallback?.thinkingLevel];
  return keys.filter((key) => typeof key === "object");
}

/** Whether the phase runs a shell or a command that must be confined to its write set. */
export function needsSandbox({ step }: Phase): boolean {
  return step.writes.kind !== "anything" && toolsOf(step).some((tool) => SHELL_TOOLS.includes(tool));
}
