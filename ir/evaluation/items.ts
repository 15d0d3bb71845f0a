// Finds the items of a fan-out: all at once, or those that one element of an earlier phase gives.

import type { Json } from "../common/json.ts";
import { EACH, type Path, type PhaseIndex, type Reference, type Value } from "../plan/plan.ts";
import { selectorsOf } from "../plan/references.ts";
import { evaluateValue } from "./evaluate.ts";
import { applyFilter, ruleOf } from "./filters.ts";
import { asList, EvaluationError, type Scope, visit } from "./paths.ts";

export interface Item {
  /** Where it stood in its source, one index for each list on the way. Items are ordered by it. */
  position: number[];
  value: Json;
}

/** The list of another phase that `over` goes through element by element. */
export interface ElementSource {
  phase: PhaseIndex;
  list: "results" | "completed" | "failures";
  reference: Reference;
}

const SOURCE_LISTS = ["results", "completed", "failures"] as const;

export function elementSource(over: Value | undefined): ElementSource | undefined {
  if (over?.kind !== "reference" || !isElementWise(over.reference)) return undefined;
  const { root, path } = over.reference;
  const list = SOURCE_LISTS.find((name) => name === path[0]);
  if (typeof root !== "number" || !list || (path.length > 1 && path[1] !== EACH)) return undefined;
  // A test against the same phase needs all of its items.
  if (selectorsOf(over.reference).filter((selector) => selector.root === root).length > 1) return undefined;
  return { phase: root, list, reference: over.reference };
}

/** The items that one element of the source gives. They extend that element's position. */
export function itemsOfElement({ reference }: ElementSource, element: Item, scope: Scope): Item[] {
  return collect(element.value, reference.path.slice(2), reference, element.position, scope);
}

export function itemsOf(over: Value, scope: Scope): Item[] {
  if (over.kind === "reference" && isElementWise(over.reference)) {
    const { root, path } = over.reference;
    return collect(scope(root), path.includes(EACH) ? path : [...path, EACH], over.reference, [], scope);
  }
  const value = evaluateValue(over, scope);
  const list = over.kind === "reference" ? asList(value, over.reference) : value;
  if (!Array.isArray(list)) throw new EvaluationError("`over` is not a list");
  return list.flatMap((element, index) => (element === null ? [] : [{ position: [index], value: element }]));
}

function isElementWise({ test, filters }: Reference): boolean {
  return !test && filters.every(({ name, resultTest }) => ruleOf(name).elementWise && !resultTest);
}

function collect(start: Json, path: Path, reference: Reference, prefix: number[], scope: Scope): Item[] {
  // Every element must meet the same value of a root, or the set for a membership test would be built for each.
  const roots = new Map(
    selectorsOf(reference)
      .slice(1)
      .map(({ root }) => [root, scope(root)]),
  );
  const fixed: Scope = (root) => roots.get(root) ?? null;
  const items: Item[] = [];
  visit(start, path, reference, (found, indices) => {
    let kept: Json = [found];
    for (const filter of reference.filters) kept = applyFilter(kept, filter, reference, fixed);
    const [value = null] = asList(kept, reference);
    if (value !== null) items.push({ position: prefix.concat(indices), value });
  });
  return items;
}
