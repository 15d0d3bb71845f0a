// The one walk over the templates, values and references of a phase.

import type { Phase, Reference, Selector, Value } from "./plan.ts";
import { formOf, textValue, type WorkKey } from "./steps.ts";

/** A key of a phase or its step that may hold references. */
export type PhaseKey = "when" | "over" | "summary" | WorkKey | "writes" | "require";

/** All that may hold a reference, each with its key. A template is given as a value of the kind `text`. */
export function valuesOf({ when, over, step, require }: Phase): [PhaseKey, Value][] {
  const form = formOf(step);
  const under = (key: PhaseKey, values: Value[]) => values.map((value): [PhaseKey, Value] => [key, value]);
  const condition = (reference?: Reference): Value[] => (reference ? [{ kind: "reference", reference }] : []);
  return [
    ...under("when", condition(when)),
    ...under("over", over ? [over] : []),
    ...under("summary", [textValue(step.summary)]),
    ...under(form.workKey, form.work(step)),
    ...under("writes", step.writes.kind === "paths" ? step.writes.entries.map(textValue) : []),
    ...under("require", condition(require)),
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
      return value.template.filter((part) => typeof part !== "string");
    case "list":
      return value.elements.flatMap(referencesIn);
    case "object":
      return value.members.flatMap(([, member]) => referencesIn(member));
  }
}

/** Its own selector, and those that its filters take. */
export function selectorsOf(reference: Reference): Selector[] {
  return [reference, ...reference.filters.flatMap((filter) => ("selector" in filter ? [filter.selector] : []))];
}

export function readsItem(reference: Reference): boolean {
  return selectorsOf(reference).some(({ root }) => root === "item");
}
