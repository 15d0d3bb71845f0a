// Evaluates what can be evaluated before a run, from the arguments alone.

import { isJsonObject, type Json, type JsonObject } from "../common/json.ts";
import { asText, blockScope, EvaluationError, evaluateValue, holds, type Scope } from "../evaluation/evaluate.ts";
import type { Line, Param, PhaseIndex, Reference, Selector, Template, Text, Value } from "../plan/plan.ts";
import { isVariable, outward, referencesIn, selectorsOf } from "../plan/references.ts";

/** What is settled before anything runs. */
export interface Knowledge {
  args: JsonObject;
  /** Every parameter has its value. */
  allArgs: boolean;
  /** The phases that are certain to have no item. */
  idle: Set<PhaseIndex>;
  /** The results of the single value steps that are certain. */
  values: Map<PhaseIndex, Json>;
  item?: Json;
  /** Inside a block: what the step that holds it knows. */
  outer?: Knowledge;
}

const IDLE_PHASE: Json = {
  result: null,
  results: [],
  completed: [],
  failures: [],
  changed: [],
  last: null,
  done: null,
};

export function knowledgeOf(params: Param[], given?: JsonObject): Knowledge {
  const defaults = params.flatMap((param) => (param.default === undefined ? [] : [[param.name, param.default]]));
  const args: JsonObject = given ? { ...Object.fromEntries(defaults), ...given } : {};
  return { args, allArgs: params.every(({ name }) => Object.hasOwn(args, name)), idle: new Set(), values: new Map() };
}

/** What a block knows, given what the step that holds it does. */
export function innerKnowledge(outer?: Knowledge): Knowledge {
  return { args: outer?.args ?? {}, allArgs: outer?.allArgs ?? false, idle: new Set(), values: new Map(), outer };
}

/** What a callee knows, given its caller's `args`. */
export function passedKnowledge(params: Param[], args: Value, caller: Knowledge): Knowledge {
  if (args.kind !== "object") {
    const whole = knownValue(args, caller);
    return knowledgeOf(params, isJsonObject(whole) ? whole : undefined);
  }
  const members = args.members.map(([name, value]) => ({ name, known: knownValue(value, caller) }));
  const unknown = new Set(members.filter(({ known }) => known === undefined).map(({ name }) => name));
  return knowledgeOf(
    params.map((param) => (unknown.has(param.name) ? { ...param, default: undefined } : param)),
    Object.fromEntries(members.flatMap(({ name, known }) => (known === undefined ? [] : [[name, known]]))),
  );
}

export function knownValue(value: Value, knowledge: Knowledge, evaluate = evaluateValue): Json | undefined {
  return ifDecided(referencesIn(value), knowledge, (scope) => evaluate(value, scope));
}

export function knownTruth(condition: Reference, knowledge: Knowledge): boolean | undefined {
  return ifDecided([condition], knowledge, (scope) => holds(condition, scope));
}

/** The text with each part that is already known replaced by what it gives. */
export function fill(template: Template, knowledge: Knowledge): Template;
export function fill(template: Text, knowledge: Knowledge): Text;
export function fill(template: Text, knowledge: Knowledge): Text {
  const filled: Text = [];
  for (const part of template) {
    const known = typeof part === "string" ? part : knownText(part, knowledge);
    if (known === undefined)
      filled.push(typeof part === "object" && "lines" in part ? { lines: fillLines(part.lines, knowledge) } : part);
    else if (typeof filled.at(-1) === "string") filled.push(filled.pop() + known);
    else if (known !== "") filled.push(known);
  }
  return filled;
}

function knownText(part: Exclude<Text[number], string>, knowledge: Knowledge): string | undefined {
  // An `each` name has a value only when its lines are rendered whole.
  if (!("lines" in part) && selectorsOf(part).some(({ root }) => isVariable(root))) return undefined;
  const known = knownValue({ kind: "text", template: [part] }, knowledge);
  return known === undefined ? undefined : asText(known);
}

function fillLines(lines: Line[], knowledge: Knowledge): Line[] {
  return lines.map((line) => {
    if (Array.isArray(line)) return fill(line, knowledge);
    return {
      ...line,
      lines: fillLines(line.lines, knowledge),
      ...("else" in line && { else: fillLines(line.else, knowledge) }),
    };
  });
}

export function paramsRead(reference: Reference, params: Param[]): string[] {
  return selectorsOf(reference).flatMap(({ root, path: [name] }) => {
    if (root !== "args") return [];
    return typeof name === "string" ? [name] : params.map((param) => param.name);
  });
}

/** A value that does not fit its use, or is too long for a text, is left to the run, which reports it. */
function ifDecided<T>(references: Reference[], knowledge: Knowledge, compute: (scope: Scope) => T): T | undefined {
  if (!references.flatMap(selectorsOf).every((selector) => isKnown(selector, knowledge))) return undefined;
  try {
    return compute(scopeOf(knowledge));
  } catch (error) {
    if (error instanceof EvaluationError || error instanceof RangeError) return undefined;
    throw error;
  }
}

function scopeOf({ args, item = null, values, outer }: Knowledge): Scope {
  const local: Scope = (root) => {
    if (root === "args" || root === "item") return root === "args" ? args : item;
    const result = typeof root === "number" ? values.get(root) : undefined;
    return result === undefined ? IDLE_PHASE : { result, results: [result] };
  };
  return outer ? blockScope(scopeOf(outer), local) : local;
}

function isKnown({ root, path }: Selector, { args, allArgs, idle, values, item, outer }: Knowledge): boolean {
  const [name] = path;
  if (root === "item") return item !== undefined;
  if (root === "args") return allArgs || (typeof name === "string" && Object.hasOwn(args, name));
  if (typeof root === "number")
    return idle.has(root) || (values.has(root) && (name === "result" || name === "results"));
  const beyond = outward(root);
  return isVariable(root) || (beyond !== undefined && outer !== undefined && isKnown({ root: beyond, path }, outer));
}
