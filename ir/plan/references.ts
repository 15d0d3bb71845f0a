// The one walk over the templates, values and references of a phase.

import type { Line, Lines, Phase, Reference, Root, Selector, Test, Value } from "./plan.ts";
import { choicesOf, formOf, textValue, type WorkKey } from "./steps.ts";

/** A key of a phase or its step that may hold references. `model` also stands for the level, role and fallback. */
export type PhaseKey =
  "when" | "over" | "max" | "summary" | WorkKey | "model" | "cwd" | "writes" | "until" | "require" | "otherwise";

/**
 * All that may hold a reference, each with its key. A template is given as a value of the kind `text`.
 * It does not go into a block, whose phases are in the plan's `callees`.
 */
export function valuesOf({ when, over, max, step, until, require, otherwise }: Phase): [PhaseKey, Value][] {
  const form = formOf(step);
  const under = (key: PhaseKey, values: (Value | undefined)[]) =>
    values.flatMap((value): [PhaseKey, Value][] => (value ? [[key, value]] : []));
  const only = (reference?: Reference): Value | undefined => reference && { kind: "reference", reference };
  return [
    ...under("when", [only(when)]),
    ...under("over", [over]),
    ...under("max", [max]),
    ...under("summary", [textValue(step.summary)]),
    ...under(form.workKey, form.work(step)),
    ...under(
      "model",
      choicesOf(step).map(({ reference }) => only(reference)),
    ),
    ...under("cwd", ["cwd" in step && step.cwd ? textValue(step.cwd) : undefined]),
    ...under("writes", step.writes.kind === "paths" ? step.writes.entries.map(textValue) : []),
    ...under("until", [only(until)]),
    ...under("require", [only(require)]),
    ...under("otherwise", [otherwise && textValue(otherwise)]),
  ];
}

export function referencesOf(phase: Phase, wanted: (key: PhaseKey) => boolean = () => true): Reference[] {
  return valuesOf(phase).flatMap(([key, value]) => (wanted(key) ? referencesIn(value) : []));
}

export function referencesIn(value: Value): Reference[] {
  switch (value.kind) {
    case "constant":
      return [];
    case "reference":
      return [value.reference];
    case "text":
      return value.template.flatMap(referencesInPart);
    case "list":
      return value.elements.flatMap(referencesIn);
    case "object":
    case "product":
      return value.members.flatMap(([, member]) => referencesIn(member));
  }
}

function referencesInPart(part: string | Reference | Lines | Line): Reference[] {
  if (typeof part === "string") return [];
  if (Array.isArray(part)) return part.flatMap(referencesInPart);
  if (!("lines" in part)) return [part];
  const own = "each" in part ? [part.each] : "if" in part ? [part.if] : [];
  return [...own, ...[...part.lines, ...("else" in part ? part.else : [])].flatMap(referencesInPart)];
}

/** Its own selector, and those that its tests and filters take. */
export function selectorsOf(reference: Reference): Selector[] {
  const selectors: Selector[] = [reference];
  const add = (owner: Test | Reference["filters"][number] | undefined) => {
    if (owner && "selector" in owner) selectors.push(owner.selector);
  };
  add(reference.test);
  for (const filter of reference.filters) {
    add(filter);
    if ("test" in filter) add(filter.test);
    add(filter.resultTest);
  }
  return selectors;
}

export function isVariable(root: Root): root is { variable: string } {
  return typeof root === "object" && "variable" in root;
}

/** Whether this part of a text may differ among the items or rounds of the phase whose step holds it. */
export function variesByItem(part: Reference | Lines): boolean {
  const varies = ({ root }: Selector) =>
    root === "item" || (typeof root === "object" && "own" in root && root.up === 0);
  return referencesInPart(part).some((reference) => selectorsOf(reference).some(varies));
}

/** A root inside a block, as the step that holds the block sees it. Undefined for one that lies inside the block. */
export function outward(root: Root): Root | undefined {
  if (root === "args") return root;
  if (typeof root !== "object" || isVariable(root) || root.up === 0) return undefined;
  if (root.up === 1 && "phase" in root) return root.phase;
  return root.up === 1 && "own" in root && root.own === "item" ? "item" : { ...root, up: root.up - 1 };
}
