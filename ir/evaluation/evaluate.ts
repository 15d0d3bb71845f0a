import { canonical, isJsonObject, type Json } from "../common/json.ts";
import {
  EACH,
  type Filter,
  type Path,
  type Reference,
  type Selector,
  type Template,
  type Test,
  type Value,
} from "../plan/plan.ts";

/** Gives the value of a root. A phase is an object with `results`, `completed`, `failures` and perhaps `result`. */
export type Scope = (root: Selector["root"]) => Json;

/** A value whose type the checker could not know turned out not to fit its use. */
export class EvaluationError extends Error {}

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

/** `[]` anywhere in the path makes the result one flat list without nulls. */
export function follow(start: Json, path: Path, within: Reference): Json {
  if (!path.includes(EACH))
    return path.reduce((value: Json, key) => member(value, key as string | number, within), start);
  const found: Json[] = [];
  visit(start, path, within, (value) => found.push(value));
  return found;
}

/** Calls `found` with each non-null value at the end of the path, and the index taken at each `[]` on the way. */
export function visit(
  start: Json,
  path: Path,
  within: Reference,
  found: (value: Json, indices: number[]) => void,
): void {
  const indices: number[] = [];
  const descend = (from: Json, depth: number): void => {
    let value = from;
    for (let at = depth; value !== null; at++) {
      const segment = path[at];
      if (segment === undefined) {
        found(value, indices);
        return;
      }
      if (segment !== EACH) {
        value = member(value, segment, within);
        continue;
      }
      for (const [index, element] of asList(value, within).entries()) {
        indices.push(index);
        descend(element, at + 1);
        indices.pop();
      }
      return;
    }
  };
  descend(start, 0);
}

export function asList(value: Json, within: Reference): Json[] {
  if (Array.isArray(value)) return value;
  return value === null ? [] : (misfit(within, "a list", value) ?? []);
}

export function matches(element: Json, condition: { path: Path; test?: Test }, within: Reference): boolean {
  return isTrue(tested(follow(element, condition.path, within), condition, within), within);
}

function member(value: Json, key: string | number, within: Reference): Json {
  if (value === null) return null;
  if (typeof key === "number") return asList(value, within)[key] ?? null;
  if (!isJsonObject(value)) return misfit(within, `an object with the field "${key}"`, value);
  return Object.hasOwn(value, key) ? (value[key] ?? null) : null;
}

function misfit(within: Reference, wanted: string, value: Json): null {
  if (within.lenient) return null;
  const found = JSON.stringify(value);
  throw new EvaluationError(
    `${within.text} needs ${wanted}, but met ${found.length > 60 ? `${found.slice(0, 60)}…` : found}`,
  );
}

function isTrue(value: Json, within: Reference): boolean {
  if (!Array.isArray(value)) return isJsonObject(value) ? Object.keys(value).length > 0 : Boolean(value);
  const present = value.filter((element) => element !== null);
  if (present.length > 0 && present.every((element) => typeof element === "boolean")) {
    return Boolean(misfit(within, "`all` or `any` to make a condition of a list of booleans", value));
  }
  return present.length > 0;
}

/** After `[]` the test goes on with each element too. */
function tested(value: Json, { path, test }: { path: Path; test?: Test }, within: Reference): Json {
  if (!test) return value;
  if (!path.includes(EACH)) return passes(value, test, within);
  return asList(value, within).map((element) => passes(element, test, within));
}

function passes(value: Json, test: Test, within: Reference): boolean {
  if (test.operator === "in") return test.values.some((literal) => literal === value);
  if (test.operator === "==") return value === test.value;
  if (value === null) return false;
  if (test.operator === "!=") return value !== test.value;
  if (typeof value !== typeof test.value || test.value === null) {
    return Boolean(misfit(within, `a ${typeof test.value} to compare`, value));
  }
  const order = compare(value, test.value);
  return test.operator.startsWith("<")
    ? order < 0 || (order === 0 && test.operator === "<=")
    : order > 0 || (order === 0 && test.operator === ">=");
}

const SORT_ORDER = ["boolean", "number", "string", "object"];

/** Text goes by code unit, so the order is the same in every locale. */
function compare(a: Json, b: Json): number {
  if (typeof a !== typeof b) return SORT_ORDER.indexOf(typeof a) - SORT_ORDER.indexOf(typeof b);
  const [left, right] = typeof a === "object" || typeof b === "object" ? [canonical(a), canonical(b)] : [a, b];
  return left < right ? -1 : Number(left > right);
}

function applyFilter(value: Json, filter: Filter, within: Reference, scope: Scope): Json {
  if (filter.name === "not") return value === null ? null : !isTrue(value, within);
  const list = asList(value, within);
  switch (filter.name) {
    case "where":
      return list.filter((element) => matches(element, filter, within));
    case "all":
      return list.every((element) => element !== null && matches(element, filter, within));
    case "any":
      return list.some((element) => matches(element, filter, within));
    case "pick":
      return list.map((element) => follow(element, filter.path, within));
    case "unique":
      return groups(list, filter.path, within).map(({ items }) => items[0] ?? null);
    case "group":
      return groups(list, filter.path, within);
    case "sort":
      return sorted(list, filter, within);
    case "chunk":
      return Array.from({ length: Math.ceil(list.length / filter.size) }, (_, index) =>
        list.slice(index * filter.size, (index + 1) * filter.size),
      );
    case "take":
      return list.slice(0, filter.size);
    case "concat":
      return list.concat(asList(follow(scope(filter.selector.root), filter.selector.path, within), within));
    case "first":
      return list[0] ?? null;
    case "count":
      return list.length;
  }
}

function groups(list: Json[], path: Path, within: Reference): { key: Json; items: Json[] }[] {
  const byKey = new Map<string, { key: Json; items: Json[] }>();
  for (const element of list) {
    const key = follow(element, path, within);
    const text = canonical(key);
    const group = byKey.get(text);
    if (group) group.items.push(element);
    else byKey.set(text, { key, items: [element] });
  }
  return [...byKey.values()];
}

/** A missing key goes last in both directions, so that `take` never prefers it. */
function sorted(list: Json[], { path, descending }: { path: Path; descending: boolean }, within: Reference): Json[] {
  return list
    .map((element) => ({ element, key: follow(element, path, within) }))
    .sort((a, b) =>
      a.key === null || b.key === null
        ? Number(a.key === null) - Number(b.key === null)
        : compare(a.key, b.key) * (descending ? -1 : 1),
    )
    .map(({ element }) => element);
}
