// The wording about a phase that the tree, the diagram and the page share.
import { asText } from "../../../ir/evaluation/evaluate.ts";
import { duration } from "../progress-text.ts";
import { plural } from "../terminal.ts";
import type { AgentDescription, Assignment, LevelDescription, PhaseDescription } from "./description.ts";
import { commandLine, range } from "./words.ts";

export interface Fact {
  label: string;
  /** A reference or a path, as written. */
  code?: string;
  text?: string;
}

/** `unit` is what its size is counted in, and `name` says what it is where the unit does not. */
export const FORMS: Record<PhaseDescription["form"], { unit: string; name: string }> = {
  prompt: { unit: "agent", name: "" },
  command: { unit: "command", name: "" },
  call: { unit: "agent", name: "call" },
  block: { unit: "agent", name: "block" },
  value: { unit: "value", name: "" },
  apply: { unit: "delivery", name: "" },
  ask: { unit: "question", name: "" },
};

/** `name` says what kind of phase it is, and `each` what its step is run for. */
const KINDS: Record<PhaseDescription["kind"], { name: string; each: string }> = {
  single: { name: "", each: "" },
  fanout: { name: "fan-out", each: " for each item" },
  repeat: { name: "repeat", each: " for each round" },
};

/** Every block among these phases, at any depth, outermost first. */
export function blocksIn({ phases }: LevelDescription): { phase: PhaseDescription; block: LevelDescription }[] {
  return phases.flatMap((phase) => (phase.block ? [{ phase, block: phase.block }, ...blocksIn(phase.block)] : []));
}

export function blockHeadline({ kind }: PhaseDescription, block: LevelDescription): string {
  return headline(block) + KINDS[kind].each;
}

export function headline({ phases, agents }: LevelDescription): string {
  return `${plural(phases.length, "phase")}, ${range(agents, "agent")}`;
}

/** How much work the phase is. */
export function sizeOf({ runs, kind, form, items, agents }: PhaseDescription): string {
  if (runs === "no") return "will be skipped";
  const { unit } = FORMS[form];
  if (unit === "agent") return range(agents, unit);
  return kind === "single" ? unit : range(items, unit).replace(/ys$/, "ies");
}

/** Such as `fan-out, 3 agents`. */
export function shapeOf(phase: PhaseDescription): string {
  return [KINDS[phase.kind].name, FORMS[phase.form].name, sizeOf(phase)].filter(Boolean).join(", ");
}

/** What the tree and the page's panel both say about a phase. */
export function factsOf(phase: PhaseDescription): Fact[] {
  const { agent, when, otherwise } = phase;
  const facts: (Fact | undefined | false | "")[] = [
    phase.gist && { label: "runs", text: phase.gist },
    ...itemFacts(phase),
    when && { label: "when", code: when },
    phase.runs !== "no" && { label: "starts", text: phase.starts.join(" ") },
    phase.calls && { label: "calls", code: phase.calls },
    ...(agent ? agentFacts(agent) : []),
    ...settingFacts(phase),
    writesFact(phase),
    phase.writeIsolation && { label: "owners", text: phase.writeIsolation },
    phase.require && { label: "require", code: phase.require, text: "or the run fails here" },
    otherwise && { label: "message", text: otherwise },
  ];
  return facts.filter((fact) => typeof fact === "object");
}

function itemFacts({ over, combinations, max, until, mustFinish, items }: PhaseDescription): Fact[] {
  if (over !== undefined) {
    return [{ label: "over", code: asText(over), text: range(items, combinations ? "combination" : "item") }];
  }
  if (max === undefined) return [];
  const ending = mustFinish ? "or the run fails when the rounds run out" : "or later phases read that it is not done";
  return [
    {
      label: "rounds",
      code: typeof max === "string" ? max : undefined,
      text: `${range(items, "round")}, one after another`,
    },
    ...(until ? [{ label: "until", code: until, text: ending }] : []),
  ];
}

function settingFacts({ step, timeout, resolve, asks, mustBeApproved, saves }: PhaseDescription): Fact[] {
  const refusal = mustBeApproved ? ", and the run fails here without it" : "";
  const facts: (Fact | undefined | false | "")[] = [
    step.cwd && { label: "in", code: step.cwd },
    step.env && { label: "env", code: commandLine(Object.entries(step.env).map((pair) => pair.join("="))) },
    step.stdin && { label: "stdin", code: step.stdin },
    step.tail !== undefined && { label: "tail", text: `Keeps the last ${step.tail} bytes of its output.` },
    timeout !== undefined && { label: "timeout", text: timeout < 1000 ? `${timeout}ms` : duration(timeout) },
    asks && { label: "asks", text: `A person must give an ${asks}${refusal}.` },
    step.draft !== undefined && { label: "draft", code: asText(step.draft) },
    resolve && {
      label: "resolve",
      text: `One agent settles each patch that clashes, with ${route(resolve.model.text, resolve.thinkingLevel)}${resolve.role ? `, as ${resolve.role}` : ""}.`,
    },
    saves.length > 0 && { label: "saves", text: saves.join(" ") },
  ];
  return facts.filter((fact) => typeof fact === "object");
}

function route(model: string | undefined, level: string | undefined): string {
  return [model, level && `thinking ${level}`].filter(Boolean).join(", ");
}

function agentFacts({ model, thinkingLevel, role, fallback, tools, votes }: AgentDescription): Fact[] {
  const second = fallback && (route(fallback.model?.text, fallback.thinkingLevel) || "the same model");
  const facts: (Fact | undefined | "")[] = [
    { label: "model", text: route(model.text, thinkingLevel) },
    role && { label: "role", text: role },
    second && { label: "fallback", text: `One more attempt for a dropped item, with ${second}.` },
    { label: "tools", text: tools.join(", ") || "none" },
    votes && { label: "votes", text: `${votes.count} for each item, decided by a majority on ${votes.on}` },
  ];
  return facts.filter((fact) => typeof fact === "object");
}

const WRITES = { nothing: "Nothing.", anything: "Anything.", callee: "What the phases inside it may." };

function writesFact({ writes, step }: PhaseDescription): Fact {
  const text = writes.enforcement.join(" ");
  if (writes.kind === "paths") return { label: "writes", code: step.writes?.join(", "), text };
  return { label: "writes", text: `${WRITES[writes.kind]} ${text}` };
}

/** The text that the step is given. A block has none. */
export function bodyOf(assignment: Assignment): { label: string; text: string } | undefined {
  const { prompt, command, shell, args, value, apply, question } = assignment;
  if (shell !== undefined) return { label: "shell", text: shell };
  if (apply !== undefined) return { label: "apply", text: apply };
  if (question !== undefined) return { label: "question", text: question };
  if (command) return { label: "command", text: commandLine(command) };
  if (prompt !== undefined) return { label: "prompt", text: prompt };
  if (value !== undefined) return { label: "value", text: asText(value) };
  return args === undefined ? undefined : { label: "args", text: JSON.stringify(args) };
}

/** A few words on what sets the phase apart, for its node in a graph. */
export function marksOf(phase: PhaseDescription): string[] {
  const { kind, items, agent, calls, block, when, require, writes, isolation } = phase;
  return [
    // What it may change comes first, as a card has room for only a few.
    writes.kind !== "nothing" && !phase.delivery && (writes.kind === "anything" ? "may write" : "writes paths"),
    writes.kind === "nothing" && !agent?.unconfined.length && "read-only",
    agent?.unconfined.length && "unconfined",
    isolation,
    phase.delivery,
    when && "when",
    require && "require",
    kind === "repeat" && range(items, "round"),
    block && plural(block.phases.length, "phase"),
    agent?.votes && plural(agent.votes.count, "vote"),
    agent?.fallback && "fallback",
    calls && `calls ${calls}`,
    agent?.model.requested,
  ].filter((mark) => typeof mark === "string");
}
