import { admits, described, fieldOf, isScalar, type ObjectType, type Type, type Variant } from "./type.ts";

/** Bounds the comparison of recursive or very wide types. Past it, they are taken to fit. */
const MOST_STEPS = 2000;

/** False only when no value of the given type, other than nulls and empty lists, is one of the wanted type. */
export function mayFit(given: Type, wanted: Type): boolean {
  let steps = 0;

  const types = (a: Type, b: Type, depth: number): boolean => {
    const offered = described(a);
    if (offered.length === 0 || depth > 16 || ++steps > MOST_STEPS) return true;
    return offered.some((left) => b.variants.some((right) => variants(left, right, depth + 1)));
  };

  const variants = (a: Variant, b: Variant, depth: number): boolean => {
    if (a.kind === "unknown" || b.kind === "unknown") return true;
    if (a.kind === "list" && b.kind === "list") return types(a.element, b.element, depth);
    if (a.kind === "object" && b.kind === "object") return objects(a, b, depth);
    if (!isScalar(a) || a.kind !== b.kind) return false;
    return !a.values || [...a.values].some((value) => admits(b, value));
  };

  const objects = (a: ObjectType, b: ObjectType, depth: number): boolean =>
    [...b.required].every((name) => fieldOf(a, name)) &&
    [...b.fields].every(([name, type]) => {
      const field = a.required.has(name) || b.required.has(name) ? fieldOf(a, name) : undefined;
      return !field || types(field, type, depth);
    });

  return types(given, wanted, 0);
}
