// Gives references, templates and values their values.

import { isJsonObject, type Json, type JsonObject } from "../common/json.ts";
import { LIMITS } from "../common/limits.ts";
import type { ApplyStep, Line, Phase, Reference, Template, Text, Value } from "../plan/plan.ts";
import { isVariable, outward, selectorsOf } from "../plan/references.ts";
import { applyFilter, ruleOf } from "./filters.ts";
import { asList, asText, EvaluationError, isTrue, type Scope, select } from "./paths.ts";
import { checkSize } from "./size.ts";
import { tester } from "./tests.ts";

export { asText, EvaluationError, type Scope } from "./paths.ts";

/** The scope inside a block, given that of the step which holds it. `local` gives the block's own phases and items. */
export function blockScope(outer: Scope, local: Scope = () => null): Scope {
  return (root) => {
    const beyond = outward(root);
    return beyond === undefined ? local(root) : outer(beyond);
  };
}

export function evaluate(reference: Reference, scope: Scope): Json {
  let value = select(reference, reference, scope);
  if (reference.test) value = tester(reference, reference, scope)(value);
  for (const filter of reference.filters) value = applyFilter(value, filter, reference, scope);
  return value;
}

/** Whether a filter of the reference may leave elements out by their number alone. */
export function mayCut(reference: Reference): boolean {
  const cuts = reference.filters.some(({ name }) => ruleOf(name).cuts);
  return cuts && !selectorsOf(reference).some(({ root }) => isVariable(root));
}

/** How many elements such filters leave out. */
export function cutBy(reference: Reference, scope: Scope): number {
  return (mayCut(reference) ? reference.filters : []).reduce((sum, filter, index) => {
    if (!ruleOf(filter.name).cuts || !("size" in filter)) return sum;
    const before = evaluate({ ...reference, filters: reference.filters.slice(0, index) }, scope);
    return sum + (Array.isArray(before) ? Math.max(0, before.length - filter.size) : 0);
  }, 0);
}

/** The most rounds of a repeat. */
export function roundsOf({ max }: Phase, scope: Scope): number {
  return max ? Number(evaluateValue(max, scope)) : 1;
}

/** The patches that the step applies, in order. */
export function patchesOf({ patches }: ApplyStep, scope: Scope): JsonObject[] {
  return [evaluate(patches, scope)].flat().filter(isJsonObject);
}

/** The result of a value step or of a block, which must keep to the limits on a value. */
export function evaluateResult(value: Value, scope: Scope): Json {
  const result = evaluateValue(value, scope);
  checkSize(result);
  return result;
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
    case "product":
      return combinations(value.members, scope);
  }
}

function combinations(members: [string, Value][], scope: Scope): JsonObject[] {
  const lists = members.map(([key, member]) => {
    const value = evaluateValue(member, scope);
    const list = member.kind === "reference" ? asList(value, member.reference) : [value].flat();
    return { key, list: list.filter((element) => element !== null) };
  });
  if (lists.some(({ list }) => list.length === 0)) return [];
  const count = lists.reduce((product, { list }) => product * list.length, 1);
  if (count > LIMITS.items) {
    throw new EvaluationError(
      `\`over\` has ${count} combinations, and a phase may have at most ${LIMITS.items} items.`,
    );
  }
  return lists.reduce<JsonObject[]>(
    (rows, { key, list }) => rows.flatMap((row) => list.map((element) => ({ ...row, [key]: element }))),
    [{}],
  );
}

export function render(template: Text, scope: Scope): string {
  let text = "";
  for (const part of template) {
    if (typeof part === "string") text += part;
    else text += "lines" in part ? renderLines(part.lines, scope) : asText(evaluate(part, scope));
  }
  return text;
}

function renderLines(all: Line[], outermost: Scope): string {
  const rendered: string[] = [];
  let bytes = 0;
  const count = (more: number, each: Reference) => {
    bytes += more;
    if (bytes <= LIMITS.resultBytes) return;
    throw new EvaluationError(
      `The lines for each of ${each.text} come to more than ${LIMITS.resultBytes / 2 ** 20} MiB. Narrow the list, as with \`| take N\`.`,
    );
  };
  const add = (line: Line, scope: Scope, within?: Reference): void => {
    if (Array.isArray(line)) {
      const text = render(line, scope);
      if (within) count(Buffer.byteLength(text), within);
      rendered.push(text);
    } else if ("if" in line)
      for (const inner of holds(line.if, scope) ? line.lines : line.else) add(inner, scope, within);
    else repeat(line, scope);
  };
  const repeat = ({ each, as, lines }: Extract<Line, { each: Reference }>, scope: Scope) => {
    const list = asList(evaluate(each, scope), each);
    // Each line counts for its line end even where it is left out, so that nested lists cannot run on without giving text.
    count(list.length * Math.max(1, lines.length), each);
    for (const element of list.filter((value) => value !== null)) {
      const bound: Scope = (root) => (isVariable(root) && root.variable === as ? element : scope(root));
      for (const line of lines) add(line, bound, each);
    }
  };
  for (const line of all) add(line, outermost);
  return rendered.join("\n");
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

export function holds(reference: Reference, scope: Scope): boolean {
  return isTrue(evaluate(reference, scope), reference);
}
