// Gives references, templates and values their values.

import type { Json } from "../common/json.ts";
import type { Reference, Template, Value } from "../plan/plan.ts";
import { applyFilter } from "./filters.ts";
import { follow, isTrue, type Scope, tested } from "./paths.ts";

export { EvaluationError, type Scope } from "./paths.ts";

export function evaluate(reference: Reference, scope: Scope): Json {
  let value = tested(follow(scope(reference.root), reference.path, reference), reference, reference);
  for (const filter of reference.filters) value = applyFilter(value, filter, reference, scope);
  return value;
}

export function evaluateValue(value: Value, scope: Scope): Json {
  switch (value.kind) {
    case "constant":
      return value.value;
    case "reference":
      return evaluate(value.reference, scope);
    case "text":
      return render(value.template, scope);
    case "list":
      return value.elements.map((element) => evaluateValue(element, scope));
    case "object":
      return Object.fromEntries(value.members.map(([key, member]) => [key, evaluateValue(member, scope)]));
  }
}

export function render(template: Template, scope: Scope): string {
  let text = "";
  for (const part of template) text += typeof part === "string" ? part : asText(evaluate(part, scope));
  return text;
}

/** A template's text and inserted values, kept apart. An entry that is one reference to a list gives one entry for each element. */
export type EntryParts = (string | { inserted: Json })[];

export function expandEntries(templates: Template[], scope: Scope): EntryParts[] {
  return templates.flatMap((template): EntryParts[] => {
    const entry = template.map((part) => (typeof part === "string" ? part : { inserted: evaluate(part, scope) }));
    const [only] = entry;
    if (entry.length > 1 || typeof only !== "object" || !Array.isArray(only.inserted)) return [entry];
    return only.inserted.map((inserted) => [{ inserted }]);
  });
}

export function asText(value: Json): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}

export function holds(reference: Reference, scope: Scope): boolean {
  return isTrue(evaluate(reference, scope), reference);
}
