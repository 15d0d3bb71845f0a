// Bounds on the lengths of lists, and their arithmetic.

import { mostAfter } from "../evaluation/filters.ts";
import {
  type Bounds,
  EACH,
  type Filter,
  type Path,
  type Phase,
  type PhaseIndex,
  type Selector,
  type Step,
  type Value,
} from "../plan/plan.ts";
import { schemaOf } from "../plan/steps.ts";
import { typeOfSchema } from "../types/from-schema.ts";
import { fieldOf, listOf, objectOf, type Type, UNKNOWN } from "../types/type.ts";
import { type Knowledge, knownValue } from "./knowledge.ts";

export type Earlier = (index: PhaseIndex) => { step?: Step; items?: Bounds };

export const NONE: Bounds = { min: 0, max: 0 };

export function exactly(count: number): Bounds {
  return { min: count, max: count };
}

export function add(a: Bounds, b: Bounds): Bounds {
  return { min: a.min + b.min, max: finite(most(a) + most(b)) };
}

export function multiply(a: Bounds, b: Bounds): Bounds {
  return { min: a.min * b.min, max: finite(product(most(a), most(b))) };
}

/** The compiler's bound on a phase's items, tightened by what the arguments say about the lists that it goes over. */
export function mostElements({ over, items }: Phase, earlier: Earlier, knowledge: Knowledge): Bounds["max"] {
  const selected = ({ root, path }: Selector): number => {
    const known = knownValue({ kind: "reference", reference: { root, path, text: "", filters: [] } }, knowledge);
    if (known !== undefined) return Array.isArray(known) ? known.length : 0;
    const source = typeof root === "number" ? earlier(root) : {};
    if (!source.step || !source.items) return Infinity;
    return mostAlong(outputsType(source.step, source.items), path.includes(EACH) ? path : [...path, EACH]);
  };

  const filtered = (length: number, filter: Filter) =>
    mostAfter(
      filter.name,
      length,
      "size" in filter ? filter.size : 0,
      "selector" in filter ? selected(filter.selector) : 0,
    );

  const lengthOf = (list: Value): number => {
    if (list.kind === "reference") return list.reference.filters.reduce(filtered, selected(list.reference));
    if (list.kind === "product") return list.members.map(([, member]) => lengthOf(member)).reduce(product, 1);
    if (list.kind === "constant" && Array.isArray(list.value)) return list.value.length;
    return list.kind === "list" ? list.elements.length : Infinity;
  };

  return over ? finite(Math.min(most(items), lengthOf(over))) : items.max;
}

/** Only as much of a phase's type as bounds its lists. */
function outputsType(step: Step, items: Bounds): Type {
  const result = typeOfSchema((step.form !== "command" && schemaOf(step)) || true);
  const each = (element: Type) => listOf(element, 0, most(items));
  const entry = objectOf(Object.entries({ result, item: UNKNOWN, agentId: UNKNOWN }));
  return objectOf(
    Object.entries({ result, last: result, results: each(result), completed: each(entry), failures: each(UNKNOWN) }),
  );
}

/** The most values that the path leads to. */
function mostAlong({ variants }: Type, path: Path): number {
  if (!path.includes(EACH)) return 1;
  const [segment, ...rest] = path;
  const counts = variants.map((variant) => {
    if (variant.kind === "unknown" || variant.kind === "other") return Infinity;
    if (variant.kind === "list") return product(segment === EACH ? variant.max : 1, mostAlong(variant.element, rest));
    if (variant.kind !== "object" || typeof segment !== "string") return 0;
    return mostAlong(fieldOf(variant, segment) ?? UNKNOWN, rest);
  });
  return Math.max(0, ...counts);
}

function most({ max }: Bounds): number {
  return max ?? Infinity;
}

function finite(count: number): number | null {
  return Number.isFinite(count) ? count : null;
}

function product(a: number, b: number): number {
  return a === 0 || b === 0 ? 0 : a * b;
}
