// Evaluates what can be evaluated before a run, from the arguments alone.

import { isJsonObject, type Json, type JsonObject } from "../common/json.ts";
import { asText, EvaluationError, evaluateValue, holds, type Scope } from "../evaluation/evaluate.ts";
import type { Param, PhaseIndex, Reference, Selector, Template, Value } from "../plan/plan.ts";
import { referencesIn, selectorsOf } from "../plan/references.ts";

/** What is settled before anything runs. */
export interface Knowledge {
  args: JsonObject;
  /** Every parameter has its value. */
  allArgs: boolean;
  /** The phases that are certain to have no item. */
  idle: Set<PhaseIndex>;
  item?: Json;
}

const IDLE_PHASE: Json = { result: null, results: [], completed: [], failures: [] };

export function knowledgeOf(params: Param[], given?: JsonObject): Knowledge {
  const defaults = params.flatMap((param) => (param.default === undefined ? [] : [[param.name, param.default]]));
  const args: JsonObject = given ? { ...Object.fromEntries(defaults), ...given } : {};
  return { args, allArgs: params.every(({ name }) => Object.hasOwn(args, name)), idle: new Set() };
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

export function knownValue(value: Value, knowledge: Knowledge): Json | undefined {
  return ifDecided(referencesIn(value), knowledge, (scope) => evaluateValue(value, scope));
}

export function knownTruth(condition: Reference, knowledge: Knowledge): boolean | undefined {
  return ifDecided([condition], knowledge, (scope) => holds(condition, scope));
}

/** The template with each reference that is already known replaced by its text. */
export function fill(template: Template, knowledge: Knowledge): Template {
  const filled: Template = [];
  for (const part of template) {
    const known = typeof part === "string" ? part : knownValue({ kind: "reference", reference: part }, knowledge);
    if (known === undefined) filled.push(part);
    else if (typeof filled.at(-1) === "string") filled.push(filled.pop() + asText(known));
    else if (known !== "") filled.push(asText(known));
  }
  return filled;
}

export function paramsRead(reference: Reference, params: Param[]): string[] {
  return selectorsOf(reference).flatMap(({ root, path: [name] }) => {
    if (root !== "args") return [];
    return typeof name === "string" ? [name] : params.map((param) => param.name);
  });
}

/** A value that does not fit its use is left to the run, which reports it. */
function ifDecided<T>(references: Reference[], knowledge: Knowledge, compute: (scope: Scope) => T): T | undefined {
  if (!references.flatMap(selectorsOf).every((selector) => isKnown(selector, knowledge))) return undefined;
  try {
    return compute((root) =>
      root === "args" ? knowledge.args : root === "item" ? (knowledge.item ?? null) : IDLE_PHASE,
    );
  } catch (error) {
    if (error instanceof EvaluationError) return undefined;
    throw error;
  }
}

function isKnown({ root, path: [name] }: Selector, { args, allArgs, idle, item }: Knowledge): boolean {
  if (root === "item") return item !== undefined;
  if (root === "args") return allArgs || (typeof name === "string" && Object.hasOwn(args, name));
  return idle.has(root);
}
