import { type Bounds, EACH, type Filter, type Phase, type Selector } from "../plan.ts";
import { type Knowledge, knownValue } from "./knowledge.ts";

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

/** The compiler's bound on a phase's items, tightened by what the arguments say about the phases that it goes over. */
export function mostElements(
  { over, items }: Phase,
  earlier: { items: Bounds }[],
  knowledge: Knowledge,
): Bounds["max"] {
  if (over?.kind !== "reference") return items.max;

  const selected = (selector: Selector): number => {
    const known = knownValue({ kind: "reference", reference: { ...selector, text: "", filters: [] } }, knowledge);
    if (known !== undefined) return Array.isArray(known) ? known.length : 0;
    const source = typeof selector.root === "number" && earlier[selector.root];
    const [list, each, ...rest] = selector.path;
    if (!source || list === "result" || (each !== undefined && each !== EACH) || rest.includes(EACH)) return Infinity;
    return most(source.items);
  };

  const filtered = (length: number, filter: Filter): number => {
    if (filter.name === "take") return Math.min(length, filter.size);
    if (filter.name === "chunk") return Math.ceil(length / filter.size);
    if (filter.name === "concat") return length + selected(filter.selector);
    return filter.name === "first" ? Infinity : length;
  };

  const { root, path, filters } = over.reference;
  return finite(Math.min(most(items), filters.reduce(filtered, selected({ root, path }))));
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
