import {
  admits,
  isScalar,
  lazy,
  type ObjectType,
  type OtherType,
  type ScalarType,
  type Type,
  UNKNOWN,
  type Variant,
} from "./type.ts";

/** Each `anyOf` under an `allOf` multiplies the variants. Past this many the type is unknown. */
const MOST_PAIRS = 4096;
const TOO_MANY: Variant = { kind: "unknown" };

/** The type of a value that has both, as `allOf` means it: the fields of either may be read. */
export function intersect(a: Type, b: Type): Type {
  if (a === UNKNOWN || b === UNKNOWN) return a === UNKNOWN ? b : a;
  const lost = a.variants.includes(TOO_MANY) || b.variants.includes(TOO_MANY);
  if (lost || a.variants.length * b.variants.length > MOST_PAIRS) return { variants: [TOO_MANY] };
  const variants = new Set<Variant>();
  for (const left of a.variants) {
    for (const right of b.variants) {
      const met = meet(left, right);
      if (met) variants.add(met);
    }
  }
  return { variants: [...variants] };
}

function meet(a: Variant, b: Variant): Variant | undefined {
  if (a.kind === "unknown" || b.kind === "unknown") return a.kind === "unknown" ? b : a;
  if (a.kind === "other") return meetOther(a, b);
  if (b.kind === "other") return meetOther(b, a);
  if (a.kind !== b.kind) return undefined;
  if (a.kind === "object" && b.kind === "object") return meetObjects(a, b);
  if (a.kind === "list" && b.kind === "list") {
    const element = lazy(() => intersect(a.element, b.element));
    return { kind: "list", element, min: Math.max(a.min, b.min), max: Math.min(a.max, b.max) };
  }
  return isScalar(a) && isScalar(b) ? meetScalars(a, b) : a;
}

function meetOther({ except }: OtherType, variant: Variant): Variant | undefined {
  if (variant.kind === "other") return { kind: "other", except: [...new Set([...except, ...variant.except])] };
  return except.includes(variant.kind) ? undefined : variant;
}

function meetScalars(a: ScalarType, b: ScalarType): ScalarType | undefined {
  const values = [...(a.values ?? b.values ?? [])].filter((value) => admits(a, value) && admits(b, value));
  if (!a.values && !b.values) return a.integer ? a : b;
  return values.length > 0 ? { kind: a.kind, values: new Set(values) } : undefined;
}

function meetObjects(a: ObjectType, b: ObjectType): ObjectType {
  const fields = new Map(a.fields);
  for (const [name, right] of b.fields) {
    const left = fields.get(name);
    fields.set(name, left ? lazy(() => intersect(left, right)) : right);
  }
  const rest = saysNothing(a) ? b.rest : saysNothing(b) ? a.rest : (a.rest ?? b.rest);
  return { kind: "object", name: a.name ?? b.name, fields, required: new Set([...a.required, ...b.required]), rest };
}

function saysNothing({ fields, rest }: ObjectType): boolean {
  return fields.size === 0 && rest === UNKNOWN;
}
