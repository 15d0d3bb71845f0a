// Applies the tests of references and filters: comparisons and membership.

import { canonical, type Json } from "../common/json.ts";
import { EACH, type Path, type Reference, type Test } from "../plan/plan.ts";
import { asList, follow, isTrue, misfit, type Scope, select } from "./paths.ts";

type Condition = { path: Path; test?: Test };

/** Applies the test, if there is one, to the value at the end of the path. After `[]` it goes on with each element. */
export function tester({ path, test }: Condition, within: Reference, scope: Scope): (value: Json) => Json {
  if (!test) return (value) => value;
  const passes = predicate(test, within, scope);
  return path.includes(EACH) ? (value) => asList(value, within).map(passes) : passes;
}

/** Whether an element meets a filter's condition. */
export function matcher(condition: Condition, within: Reference, scope: Scope): (element: Json) => boolean {
  const test = tester(condition, within, scope);
  return (element) => isTrue(test(follow(element, condition.path, within)), within);
}

/** The right side is evaluated once. Null passes only a test against the literal `null`. */
export function predicate(test: Test, within: Reference, scope: Scope): (value: Json) => boolean {
  const { operator } = test;
  if ("values" in test || operator.endsWith("in")) {
    const has = membership(test, within, scope);
    const asksForNull = operator === "in" && "values" in test;
    return (value) => (value !== null || asksForNull) && has(value) === (operator === "in");
  }
  const other = "selector" in test ? select(test.selector, within, scope) : test.value;
  if (other === null) return (value) => "value" in test && operator === (value === null ? "==" : "!=");
  if (operator === "==" || operator === "!=") {
    const equals = typeof other === "object" ? setOf([other]) : (value: Json) => value === other;
    return (value) => value !== null && equals(value) === (operator === "==");
  }
  return (value) => {
    if (value === null) return false;
    if (typeof other === "object") return Boolean(misfit(within, "a number or a text to compare with", other));
    if (typeof value !== typeof other) return Boolean(misfit(within, `a ${typeof other} to compare`, value));
    const order = compare(value, other);
    return order === 0 ? operator.endsWith("=") : order < 0 === operator.startsWith("<");
  };
}

type Membership = (value: Json) => boolean;

/** By the value that the list is taken from, so that each item of a fan-out does not build the same set again. */
const sets = new WeakMap<object, Map<Test, Membership>>();

function membership(test: Test, within: Reference, scope: Scope): Membership {
  const source = "selector" in test ? scope(test.selector.root) : "values" in test ? test.values : null;
  const build = () => setOf(asList(follow(source, "selector" in test ? test.selector.path : [], within), within));
  if (typeof source !== "object" || source === null) return build();
  const known = sets.get(source) ?? new Map<Test, Membership>();
  const has = known.get(test) ?? build();
  sets.set(source, known.set(test, has));
  return has;
}

function setOf(list: Json[]): Membership {
  const scalars = new Set<Json>();
  const composites = new Set<string>();
  for (const value of list) {
    if (typeof value === "object") composites.add(canonical(value));
    else scalars.add(value);
  }
  return (value) =>
    typeof value === "object" ? composites.size > 0 && composites.has(canonical(value)) : scalars.has(value);
}

const SORT_ORDER = ["boolean", "number", "string", "object"];

/** Text goes by code unit, so the order is the same in every locale. */
export function compare(a: Json, b: Json): number {
  if (typeof a !== typeof b) return SORT_ORDER.indexOf(typeof a) - SORT_ORDER.indexOf(typeof b);
  const [left, right] = typeof a === "object" || typeof b === "object" ? [canonical(a), canonical(b)] : [a, b];
  return left < right ? -1 : Number(left > right);
}
