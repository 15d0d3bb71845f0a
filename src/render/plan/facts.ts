// The wording about a phase that the tree, the diagram and the page share.
import { asText } from "../../../ir/evaluation/evaluate.ts";
import { plural } from "../terminal.ts";
import type { Assignment, PhaseDescription, WorkflowDescription } from "./description.ts";
import { commandLine, range } from "./words.ts";

export interface Fact {
  label: string;
  /** A reference or a path, as written. */
  code?: string;
  text?: string;
}

/** `unit` is what its size is counted in, and `name` says what it is where the unit does not. */
const FORMS: Record<PhaseDescription["form"], { unit: string; name: string }> = {
  prompt: { unit: "agent", name: "" },
  command: { unit: "command", name: "" },
  call: { unit: "agent", name: "call" },
};

export function headline({ phases, agents }: WorkflowDescription): string {
  return `${plural(phases.length, "phase")}, ${range(agents, "agent")}`;
}

/** How much work the phase is. */
export function sizeOf({ runs, kind, form, items, agents }: PhaseDescription): string {
  if (runs === "no") return "will be skipped";
  const { unit } = FORMS[form];
  if (unit === "agent") return range(agents, unit);
  return kind === "single" ? unit : range(items, unit);
}

/** Such as `fan-out, 3 agents`. */
export function shapeOf(phase: PhaseDescription): string {
  const kind = phase.kind === "fanout" ? "fan-out" : "";
  return [kind, FORMS[phase.form].name, sizeOf(phase)].filter(Boolean).join(", ");
}

/** What the tree and the page's panel both say about a phase. */
export function factsOf(phase: PhaseDescription): Fact[] {
  const { agent, over, when, concurrency } = phase;
  const pace = concurrency === undefined ? "" : `, ${concurrency === 1 ? "in order" : `${concurrency} at a time`}`;
  const level = agent?.thinkingLevel ? `, thinking ${agent.thinkingLevel}` : "";
  const facts: (Fact | undefined | false | "")[] = [
    over !== undefined && { label: "over", code: asText(over), text: range(phase.items, "item") + pace },
    when && { label: "when", code: when },
    phase.runs !== "no" && { label: "starts", text: phase.starts.join(" ") },
    phase.calls && { label: "calls", code: phase.calls },
    agent && { label: "model", text: agent.model.text + level },
    agent?.role && { label: "role", text: agent.role },
    agent && { label: "tools", text: agent.tools.join(", ") || "none" },
    agent?.votes && {
      label: "votes",
      text: `${agent.votes.count} for each item, decided by a majority on ${agent.votes.on}`,
    },
    writesFact(phase),
    phase.writeIsolation && { label: "owners", text: phase.writeIsolation },
    phase.require && { label: "require", code: phase.require, text: "or the run fails here" },
  ];
  return facts.filter((fact) => typeof fact === "object");
}

const WRITES = { nothing: "Nothing.", anything: "Anything.", callee: "What the called workflow may." };

function writesFact({ writes, step }: PhaseDescription): Fact {
  const text = writes.enforcement.join(" ");
  if (writes.kind === "paths") return { label: "writes", code: step.writes?.join(", "), text };
  return { label: "writes", text: `${WRITES[writes.kind]} ${text}` };
}

/** The text that the step is given. */
export function bodyOf({ prompt, command, args }: Assignment): { label: string; text: string } {
  if (command) return { label: "command", text: commandLine(command) };
  return prompt === undefined ? { label: "args", text: JSON.stringify(args) } : { label: "prompt", text: prompt };
}

/** A few words on what sets the phase apart, for its node in a graph. */
export function marksOf({ agent, calls, when, require, writes, isolation }: PhaseDescription): string[] {
  return [
    calls && `calls ${calls}`,
    when && "when",
    agent?.votes && plural(agent.votes.count, "vote"),
    agent?.model.requested,
    writes.kind !== "nothing" && (writes.kind === "anything" ? "may write" : "writes paths"),
    writes.kind === "nothing" && !agent?.unconfined.length && "read-only",
    isolation,
    agent?.unconfined.length && "unconfined",
    require && "require",
  ].filter((mark) => typeof mark === "string");
}
