// The types that references are checked against, and the basic operations on them.

import type { Span } from "../../grammar/tree.ts";
import { isJsonObject, type Json, type JsonObject, type Literal } from "../common/json.ts";
import type { Path } from "../plan/plan.ts";
import type { Demand } from "./demand.ts";

/** A value has one of the variants. They may be worked out on first use, which is what lets a type be recursive. */
export interface Type {
  readonly variants: readonly Variant[];
}

export type Variant = UnknownType | OtherType | { kind: "null" } | ScalarType | ListType | ObjectType;

/** Any use is accepted. For a parameter without a schema, the uses are noted as its `demand`. */
export interface UnknownType {
  kind: "unknown";
  demand?: Demand | undefined;
  source?: ArgumentSource | undefined;
}

/** Values that a schema lets through without describing them. They make no reference valid, but a run must tolerate them. */
export interface OtherType {
  kind: "other";
  /** Kinds that these values cannot have. */
  except: readonly Variant["kind"][];
}

export interface ScalarType {
  kind: "string" | "number" | "boolean";
  values?: ReadonlySet<Literal> | undefined;
  integer?: boolean | undefined;
  /** A child's final text. */
  prose?: boolean;
  source?: ArgumentSource;
}

/** Marks a value that comes unchanged from an argument, and is therefore known before the run. */
export interface ArgumentSource {
  /** Compared by identity, since a callee's value may carry the marks of the callee's own parameters. */
  parameter: object;
  /** From `args`. */
  path: Path;
}

export interface ListType {
  kind: "list";
  element: Type;
  min: number;
  max: number;
}

export type List = Omit<ListType, "kind">;

export interface ObjectType {
  kind: "object";
  name?: string | undefined;
  fields: ReadonlyMap<string, Type>;
  required: ReadonlySet<string>;
  /** Only Ultra makes such a value, so no other object of the same shape stands for it. */
  brand?: "command" | "patch" | "approval";
  /** For a branded type: where each field is first read, also after blocks and values have passed it on. */
  fieldsRead?: Map<string, Span>;
  /** The type of every other field. Absent when there are no others. */
  rest?: Type | undefined;
}

export function typeOf(...variants: Variant[]): Type {
  return { variants };
}

export const NEVER = typeOf();
export const UNKNOWN = typeOf({ kind: "unknown" });
export const OTHER = typeOf({ kind: "other", except: [] });
export const NULL = typeOf({ kind: "null" });
export const STRING = typeOf({ kind: "string" });
export const PROSE = typeOf({ kind: "string", prose: true });
export const NUMBER = typeOf({ kind: "number" });
export const INTEGER = typeOf({ kind: "number", integer: true });
export const BOOLEAN = typeOf({ kind: "boolean" });

class LazyType implements Type {
  #variants: readonly Variant[] | undefined;
  readonly #compute: () => Type;

  constructor(compute: () => Type) {
    this.#compute = compute;
  }

  get variants(): readonly Variant[] {
    if (!this.#variants) {
      // A type that is defined as itself reads this placeholder, and does not recurse for ever.
      this.#variants = UNKNOWN.variants;
      this.#variants = this.#compute().variants;
    }
    return this.#variants;
  }
}

export function lazy(compute: () => Type): Type {
  return new LazyType(compute);
}

export function listOf(element: Type, min = 0, max = Number.POSITIVE_INFINITY): Type {
  return typeOf({ kind: "list", element, min, max });
}

export function objectOf(required: Iterable<[string, Type]>, optional: [string, Type][] = [], name?: string): Type {
  const fields = new Map(required);
  const names = new Set(fields.keys());
  for (const [key, type] of optional) fields.set(key, type);
  return typeOf({ kind: "object", name, fields, required: names });
}

/** Each step of a chain can add to the union before it, or double it. A type this wide grows no further. */
const MOST_VARIANTS = 256;
/** Any use is accepted, and a value that does not fit it gives null, as it would with the whole union. */
const TOO_WIDE = typeOf(...UNKNOWN.variants, ...OTHER.variants);

export function union(types: readonly Type[]): Type {
  if (types.length < 2) return types[0] ?? NEVER;
  const variants = new Set<Variant>();
  for (const type of types) for (const variant of type.variants) variants.add(variant);
  const all = { variants: [...variants] };
  if (variants.size <= MOST_VARIANTS) return all;
  const widest = types.reduce((most, type) => Math.max(most, described(type).length), 0);
  return widest >= MOST_VARIANTS && described(all).length > widest ? TOO_WIDE : all;
}

export function has(type: Type, kind: Variant["kind"]): boolean {
  return type.variants.some((variant) => variant.kind === kind);
}

export function nullable(type: Type): Type {
  return has(type, "null") ? type : { variants: [...type.variants, ...NULL.variants] };
}

export function withoutNull(type: Type): Type {
  return has(type, "null") ? { variants: type.variants.filter(({ kind }) => kind !== "null") } : type;
}

export function mayBeNull({ variants }: Type): boolean {
  return variants.some(({ kind }) => kind === "null" || kind === "unknown" || kind === "other");
}

/** The variants that a schema describes: all but null and `other`. */
export function described({ variants }: Type): Variant[] {
  return variants.filter(({ kind }) => kind !== "null" && kind !== "other");
}

export function isScalar(variant: Variant): variant is ScalarType {
  return variant.kind === "string" || variant.kind === "number" || variant.kind === "boolean";
}

export function admits(variant: Variant, literal: Literal): boolean {
  if (!isScalar(variant)) return variant.kind === "unknown";
  if (variant.kind !== typeof literal || (variant.integer && !Number.isInteger(literal))) return false;
  return variant.values?.has(literal) ?? true;
}

/** Absent when the object cannot have the field. */
export function fieldOf({ fields, required, rest }: ObjectType, name: string): Type | undefined {
  const field = fields.get(name) ?? rest;
  if (required.has(name)) return field ?? UNKNOWN;
  return field && nullable(field);
}

/** What the field can be, in those of the type's objects that can have it. */
export function fieldIn({ variants }: Type, name: string): Type {
  return union(variants.flatMap((variant) => (variant.kind === "object" && fieldOf(variant, name)) || []));
}

export function declares({ variants }: Type, name: string): boolean {
  return variants.some((variant) => variant.kind === "object" && variant.fields.has(name));
}

export function fieldNames({ variants }: Type): string[] {
  return [...new Set(variants.flatMap((variant) => (variant.kind === "object" ? [...variant.fields.keys()] : [])))];
}

/** The one type that all of these values have, with a variant for each kind among them. */
export function typeOfValues(values: readonly Json[]): Type {
  if (values.length === 0) return NEVER;
  const variants: Variant[] = [];
  for (const kind of ["string", "number", "boolean"] as const) {
    const scalars = values.filter((value): value is Literal => typeof value === kind);
    if (scalars.length > 0) variants.push({ kind, values: new Set(scalars) });
  }
  const lists = values.filter((value) => Array.isArray(value));
  if (lists.length > 0) {
    const min = lists.reduce((least, { length }) => Math.min(least, length), Number.POSITIVE_INFINITY);
    const max = lists.reduce((most, { length }) => Math.max(most, length), 0);
    variants.push({ kind: "list", element: lazy(() => typeOfValues(lists.flat())), min, max });
  }
  const objects = values.filter((value): value is JsonObject => isJsonObject(value));
  if (objects.length > 0) variants.push(typeOfObjects(objects));
  return values.includes(null) ? nullable({ variants }) : { variants };
}

function typeOfObjects(objects: JsonObject[]): ObjectType {
  const fields = new Map<string, Type>();
  const required = new Set<string>();
  for (const [key, column] of Map.groupBy(objects.flatMap(Object.entries<Json>), ([name]) => name)) {
    const type = lazy(() => typeOfValues(column.map(([, value]) => value)));
    fields.set(key, type);
    if (column.length === objects.length) required.add(key);
  }
  return { kind: "object", fields, required };
}
