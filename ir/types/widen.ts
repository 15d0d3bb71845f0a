// Grows a type until it holds another. Repeated, this finds the type of a result that is built from earlier results.

import {
  isScalar,
  type ListType,
  type ObjectType,
  type ScalarType,
  type Type,
  typeOf,
  UNKNOWN,
  type Variant,
} from "./type.ts";

/** A type that still changes this far down nests its own earlier values without end, so that part becomes unknown. */
const DEEPEST_CHANGE = 6;
const MOST_STEPS = 20_000;

/** A type that holds the values of both. It is `known` itself if that holds them all already. */
export function widen(known: Type, found: Type): Type {
  let steps = 0;

  const types = (old: Type, next: Type, depth: number): Type => {
    if (old === next || old.variants.some((variant) => variant.kind === "unknown" && !variant.source)) return old;
    if (++steps > MOST_STEPS || depth > 100) return UNKNOWN;
    const variants = [...old.variants];
    for (const variant of next.variants) {
      if (!variants.includes(variant)) add(variants, variant, depth + 1);
    }
    if (variants.length === old.variants.length && variants.every((variant, at) => variant === old.variants[at]))
      return old;
    return depth > DEEPEST_CHANGE ? UNKNOWN : typeOf(...variants);
  };

  /** Leaves the variants as they are if one holds the new one. Otherwise widens one of the same shape, or adds it. */
  const add = (variants: Variant[], next: Variant, depth: number): void => {
    const merged = variants.map((old) => merge(old, next, depth));
    if (merged.some((variant, at) => variant === variants[at])) return;
    const at = merged.findIndex(Boolean);
    variants[at < 0 ? variants.length : at] = merged[at] ?? next;
  };

  const merge = (old: Variant, next: Variant, depth: number): Variant | undefined => {
    if (old.kind === "list" && next.kind === "list") return lists(old, next, depth);
    if (old.kind === "object" && next.kind === "object") return objects(old, next, depth);
    if (isScalar(old) && isScalar(next)) return scalars(old, next);
    return old.kind === next.kind && JSON.stringify(markOf(old)) === JSON.stringify(markOf(next)) ? old : undefined;
  };

  /** A bound that has moved once would move in every round. */
  const lists = (old: ListType, next: ListType, depth: number): ListType => {
    const element = types(old.element, next.element, depth);
    const [min, max] = [
      next.min < old.min ? 0 : old.min,
      next.max <= old.max ? old.max : old.max > 0 ? Infinity : next.max,
    ];
    return element === old.element && min === old.min && max === old.max ? old : { kind: "list", element, min, max };
  };

  const objects = (old: ObjectType, next: ObjectType, depth: number): ObjectType | undefined => {
    const names = [...old.fields.keys()];
    const alike = names.length === next.fields.size && names.every((name) => next.fields.has(name));
    if (
      !alike ||
      old.brand ||
      next.brand ||
      old.rest !== next.rest ||
      [...old.required].some((name) => !next.required.has(name))
    )
      return undefined;
    const fields = new Map(
      [...old.fields].map(([name, type]) => [name, types(type, next.fields.get(name) ?? type, depth)]),
    );
    return names.every((name) => fields.get(name) === old.fields.get(name)) ? old : { ...old, name: undefined, fields };
  };

  return types(known, found, 0);
}

function markOf(variant: Variant) {
  return "source" in variant ? variant.source?.path : "except" in variant ? variant.except : undefined;
}

function scalars(old: ScalarType, next: ScalarType): ScalarType | undefined {
  if (old.kind !== next.kind || JSON.stringify(markOf(old)) !== JSON.stringify(markOf(next))) return undefined;
  if (!old.values) return old.integer && !next.integer ? undefined : old;
  if (!next.values) return undefined;
  const values = new Set([...old.values, ...next.values]);
  return values.size === old.values.size ? old : { ...old, values };
}
