// Reads a schema as a list of alternatives that each have one type, with `$ref`, `allOf`, `anyOf` and `oneOf` worked out.

import { isJsonObject, type Json, type JsonObject, listIn } from "../../../ir/common/json.ts";
import { regExpOf } from "../../../ir/evaluation/patterns.ts";
import { findReferences, type References } from "./references.ts";

const ANY_TYPE = ["string", "number", "boolean", "object", "array", "null"];
/** Unions within an `allOf` multiply. Past this, the later ones are not multiplied out. */
const MOST_COMBINATIONS = 64;

export interface Variant {
  type: string;
  /** The schemas that a value must all fit. Their references and combinators are already accounted for. */
  parts: JsonObject[];
}

export class SchemaReader {
  readonly references: References;
  /** Schemas whose unions were too many to multiply out. */
  readonly unexpanded = new Set<JsonObject>();
  readonly #members = new WeakMap<Variant, Map<string | number, Variant[]>>();

  constructor(root: Json) {
    this.references = findReferences(root);
  }

  /** The alternatives for a value that must fit all of these schemas. */
  variants(schemas: Json[]): Variant[] {
    const combinations = schemas.reduce<JsonObject[][]>((sofar, schema) => this.#combine(sofar, schema), [[]]);
    return combinations.flatMap((parts) => typesOf(parts).map((type) => ({ type, parts })));
  }

  /** The alternatives for a property of an object, or for an element of an array. */
  member(variant: Variant, key: string | number): Variant[] {
    const known = this.#members.get(variant) ?? new Map<string | number, Variant[]>();
    this.#members.set(variant, known);
    // All elements after a tuple's own are alike.
    const name = typeof key === "number" ? Math.min(key, tupleLength(variant)) : key;
    const found = known.get(name) ?? this.variants(variant.parts.map((part) => memberSchema(part, name)));
    known.set(name, found);
    return found;
  }

  #combine(sofar: JsonObject[][], schema: Json): JsonObject[][] {
    if (!isJsonObject(schema)) return schema === false ? [] : sofar;
    const done = sofar.filter((parts) => parts.includes(schema));
    let open = sofar.filter((parts) => !parts.includes(schema)).map((parts) => [...parts, schema]);
    if (open.length === 0) return done;
    for (const inner of [this.references.get(schema) ?? true, ...listIn(schema.allOf)])
      open = this.#combine(open, inner);
    for (const branches of [listIn(schema.anyOf), listIn(schema.oneOf)]) {
      if (open.length > 1 && open.length * branches.length > MOST_COMBINATIONS) this.unexpanded.add(schema);
      else if (branches.length > 0)
        open = open.flatMap((parts) => branches.flatMap((one) => this.#combine([parts], one)));
    }
    return [...done, ...open];
  }
}

export function typeOf(value: Json): string {
  if (value === null || Array.isArray(value)) return value ? "array" : "null";
  return Number.isInteger(value) ? "integer" : typeof value;
}

export function admits(type: string, value: Json): boolean {
  return type === typeOf(value) || (type === "number" && typeof value === "number");
}

/** The only values that all parts allow, if any part lists them. */
export function valuesOf(parts: JsonObject[]): Json[] | undefined {
  const lists = parts.flatMap((part) => [
    ...("const" in part ? [[part.const ?? null]] : []),
    ...(part.enum ? [listIn(part.enum)] : []),
  ]);
  const [first, ...others] = lists;
  const sets = others.map((list) => new Set(list.map((value) => JSON.stringify(value))));
  return first?.filter((value) => sets.every((set) => set.has(JSON.stringify(value))));
}

export function propertyNames({ parts }: Variant): string[] {
  return [...new Set(parts.flatMap(({ properties }) => (isJsonObject(properties) ? Object.keys(properties) : [])))];
}

export function requiredNames({ parts }: Variant): string[] {
  return [...new Set(parts.flatMap(({ required }) => listIn(required).map(String)))];
}

export function tupleLength({ parts }: Variant): number {
  return Math.max(0, ...parts.map((part) => listIn(part.prefixItems ?? part.items).length));
}

/** Without a `type`, `properties` means an object and `items` a list: later steps read the value as one. */
function typesOf(parts: JsonObject[]): string[] {
  const declared = parts.flatMap(({ type }) => (type === undefined ? [] : [[type].flat().map(String)]));
  const allows = (types: string[], type: string) =>
    types.includes(type) || (type === "integer" && types.includes("number"));
  const values = valuesOf(parts);
  const has = (...keywords: string[]) => parts.some((part) => keywords.some((keyword) => keyword in part));
  const implied = [
    ...(has("properties", "required") ? ["object"] : []),
    ...(has("items", "prefixItems") ? ["array"] : []),
  ];
  const unstated = values?.map(typeOf) ?? (implied.length > 0 ? implied : ANY_TYPE);
  const types = [...new Set(declared.length > 0 ? declared.flat() : unstated)].filter(
    (type) => declared.every((list) => allows(list, type)) && (values?.some((value) => admits(type, value)) ?? true),
  );
  return types.includes("number") ? types.filter((type) => type !== "integer") : types;
}

function memberSchema(part: JsonObject, key: string | number): Json {
  const {
    properties,
    patternProperties,
    additionalProperties = true,
    prefixItems,
    items = true,
    additionalItems = true,
  } = part;
  if (typeof key === "number")
    return listIn(prefixItems ?? items)[key] ?? (Array.isArray(items) ? additionalItems : items);
  if (isJsonObject(properties) && Object.hasOwn(properties, key)) return properties[key] ?? true;
  const patterns = Object.entries(isJsonObject(patternProperties) ? patternProperties : {});
  return patterns.find(([pattern]) => regExpOf(pattern).test(key))?.[1] ?? additionalProperties;
}
