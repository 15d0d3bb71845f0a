// The optimisation pass: what siblings share, and how few voters may do. It changes no prompt and no value, and it
// leaves the plan as it is, so a run can go without it and a stored plan gains from it too.

import { fill, type Knowledge } from "../forecast/knowledge.ts";
import type { Line, Lines, Phase, Plan, Reference, Root, Text, Workflow } from "../plan/plan.ts";
import { isVariable, referencesIn, selectorsOf } from "../plan/references.ts";
import { calleeOf, textValue, votesOf } from "../plan/steps.ts";
import { majorityOf } from "../plan/votes.ts";

export { votersToAdd } from "../plan/votes.ts";

export interface Decisions {
  /** Absent for a job without siblings. Voters share their whole prompt besides. */
  shared?: {
    /** It renders to a leading part of the prompt that is the same for all siblings. */
    prefix: Text;
    /** The phase's own items or rounds, or this phase in each item of a fan-out or repeat around it. */
    among: "items" | "enclosing";
    /** How many blocks out the phase is that repeats it. Infinite if that is in a caller. */
    up: number;
  };
  /** How many voters start at first. */
  votes?: { first: number };
}

const decided = new WeakMap<Plan, Map<Phase, Decisions>>();

/** For each prompt phase of the plan and of its callees. */
export function optimise(plan: Plan): Map<Phase, Decisions> {
  const decisions = decided.get(plan) ?? decide(plan);
  decided.set(plan, decisions);
  return decisions;
}

function decide(plan: Plan): Map<Phase, Decisions> {
  const decisions = new Map<Phase, Decisions>();
  const repeatedFrom = new Map<Workflow, number>();
  // In reverse, every caller comes before its callees.
  for (const workflow of [plan, ...plan.callees.toReversed()]) {
    for (const phase of workflow.phases) {
      const { step, items } = phase;
      const up = (items.max ?? Infinity) > 1 ? 0 : repeatedFrom.get(workflow);
      const callee = plan.callees[calleeOf(step) ?? -1];
      if (callee && up !== undefined) repeatedFrom.set(callee, callee.block ? up + 1 : Infinity);
      if (step.form === "prompt") decisions.set(phase, decideFor(phase, step.prompt, up));
    }
  }
  return decisions;
}

function decideFor({ step }: Phase, prompt: Text, up: number | undefined): Decisions {
  const votes = votesOf(step);
  return {
    ...(up !== undefined && { shared: { prefix: prefixOf(prompt, up), among: up === 0 ? "items" : "enclosing", up } }),
    ...(votes && { votes: { first: majorityOf(votes.count) } }),
  };
}

/** Whether the text may differ among the items of the phase that is `up` blocks out. */
function varies(text: Text, up: number): boolean {
  const isInside = (root: Root) => {
    if (root === "args") return up === Infinity;
    if (typeof root !== "object") return root === "item" || up > 0;
    return !isVariable(root) && ("own" in root ? root.up <= up : root.up < up);
  };
  return referencesIn(textValue(text)).some((reference) => selectorsOf(reference).some(({ root }) => isInside(root)));
}

function prefixOf<Part extends Text[number]>(text: Part[], up: number): (Part | Lines)[] {
  const at = text.findIndex((part) => varies([part], up));
  const part = text[at];
  if (part === undefined) return text;
  return typeof part === "object" && "lines" in part
    ? [...text.slice(0, at), leadingLines(part.lines, up)]
    : text.slice(0, at);
}

/** An `each` or `if` line may give nothing, not even a line end, so the prefix goes only into a plain line. */
function leadingLines(lines: Line[], up: number): Lines {
  const at = lines.findIndex((line) => varies([{ lines: [line] }], up));
  const line = lines[at];
  const begun = Array.isArray(line)
    ? [
        line.slice(
          0,
          line.findIndex((part) => varies([part], up)),
        ),
      ]
    : [];
  return { lines: [...lines.slice(0, at), ...begun] };
}

/** About 1,024 tokens, below which most providers cache nothing. */
const WORTH_CACHING = 4096;

/** Says so when a long text that all siblings share comes after the item, where no provider can cache it. */
export function lateSharedNote(
  { step }: Phase,
  decisions: Decisions | undefined,
  knowledge: Knowledge,
): string | undefined {
  const up = decisions?.shared?.up;
  if (step.form !== "prompt" || up === undefined) return undefined;
  const parts = fill(step.prompt, { ...knowledge, item: undefined }).flatMap(partsOf);
  const at = parts.findIndex((part) => varies([part], up));
  const late = at < 0 ? [] : parts.slice(at).filter((part) => !varies([part], up));
  const characters = late.reduce((sum, part) => sum + (typeof part === "string" ? part.length : 0), 0);
  const results = late.filter((part): part is Reference => typeof part === "object" && isWholeResult(part));
  const what = characters >= WORTH_CACHING ? `${characters.toLocaleString("en")} characters` : results[0]?.text;
  const [first] = referencesIn(textValue(parts.slice(at, at + 1)));
  return (
    what &&
    `The prompt has ${first?.text} before ${what}, which all items share. Put what they share first, and the provider can cache it.`
  );
}

function partsOf(part: Text[number]): Text {
  if (typeof part === "string" || !("lines" in part)) return [part];
  return part.lines.flatMap((line): Text => (Array.isArray(line) ? line : [{ lines: [line] }]));
}

/** An earlier phase's result may well be long, unless a filter or a test has made it short. */
function isWholeResult(part: Reference | Lines): boolean {
  if ("lines" in part || part.root === "args" || part.test || part.filters.length > 0) return false;
  return part.path.length === 1 || part.path.at(-1) === "stdout";
}
