// Follows paths and applies tests: the operations that references and filters are built from.

import { canonical, isJsonObject, type Json } from "../common/json.ts";
import { EACH, type Path, type Reference, type Selector, type Test } from "../plan/plan.ts";

/** Gives the value of a root. A phase is an object with `results`, `completed`, `failures` and perhaps `result`. */
export type Scope = (root: Selector["root"]) => Json;

/** A value whose type the checker could not know turned out not to fit its use. */
export class EvaluationError extends Error {}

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

export function isTrue(value: Json, within: Reference): boolean {
  if (!Array.isArray(value)) return isJsonObject(value) ? Object.keys(value).length > 0 : Boolean(value);
  const present = value.filter((element) => element !== null);
  if (present.length > 0 && present.every((element) => typeof element === "boolean")) {
    return Boolean(misfit(within, "`all` or `any` to make a condition of a list of booleans", value));
  }
  return present.length > 0;
}

/** After `[]` the test goes on with each element too. */
export function tested(value: Json, { path, test }: { path: Path; test?: Test }, within: Reference): Json {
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
export function compare(a: Json, b: Json): number {
  if (typeof a !== typeof b) return SORT_ORDER.indexOf(typeof a) - SORT_ORDER.indexOf(typeof b);
  const [left, right] = typeof a === "object" || typeof b === "object" ? [canonical(a), canonical(b)] : [a, b];
  return left < right ? -1 : Number(left > right);
}
