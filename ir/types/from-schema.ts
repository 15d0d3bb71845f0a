// Derives a type from a JSON Schema.

import { isJsonObject, type Json, type JsonObject } from "../common/json.ts";
import { atPointer, isDraft7, pointerNames } from "../common/json-schema.ts";
import type { JsonSchema } from "../plan/plan.ts";
import { intersect } from "./intersect.ts";
import {
  BOOLEAN,
  INTEGER,
  lazy,
  listOf,
  NEVER,
  NULL,
  NUMBER,
  OTHER,
  STRING,
  type Type,
  typeOf,
  typeOfValues,
  UNKNOWN,
  union,
} from "./type.ts";

const PLAIN_TYPES = new Map<Json, Type>([
  ["string", STRING],
  ["number", NUMBER],
  ["integer", INTEGER],
  ["boolean", BOOLEAN],
  ["null", NULL],
]);

const OBJECT_KEYWORDS = ["properties", "additionalProperties", "patternProperties"];
const LIST_KEYWORDS = ["items", "prefixItems"];

export function typeOfSchema(schema: JsonSchema, name?: string): Type {
  return lazy(() => named(new SchemaReader(schema, isDraft7(schema)).read(schema), name));
}

function named(type: Type, name: string | undefined): Type {
  const [only, ...others] = type.variants.filter(({ kind }) => kind === "object");
  if (name === undefined || only?.kind !== "object" || others.length > 0) return type;
  return { variants: type.variants.map((variant) => (variant === only ? { ...only, name } : variant)) };
}

class SchemaReader {
  readonly #root: Json;
  readonly #draft7: boolean;
  readonly #references = new Map<string, Type>();

  constructor(root: Json, draft7: boolean) {
    this.#root = root;
    this.#draft7 = draft7;
  }

  read(schema: Json | undefined): Type {
    if (!isJsonObject(schema)) return schema === false ? NEVER : UNKNOWN;
    const reader = schema !== this.#root && startsResource(schema) ? new SchemaReader(schema, this.#draft7) : this;
    return lazy(() => reader.#parts(schema).reduce(intersect));
  }

  #parts(schema: JsonObject): Type[] {
    const { $ref, allOf, anyOf, oneOf } = schema;
    const referred = typeof $ref === "string" ? [this.#reference($ref)] : [];
    if (this.#draft7 && referred.length > 0) return referred;
    const parts = [this.#own(schema), ...referred, ...this.#readAll(allOf)];
    if (Array.isArray(schema.enum)) parts.push(typeOfValues(schema.enum));
    if (schema.const !== undefined) parts.push(typeOfValues([schema.const]));
    for (const branches of [anyOf, oneOf]) if (Array.isArray(branches)) parts.push(union(this.#readAll(branches)));
    if (schema.if !== undefined) parts.push(union([this.read(schema.then), this.read(schema.else)]));
    const dependents = [...valuesOf(schema.dependentSchemas), ...valuesOf(schema.dependencies)];
    return [...parts, ...dependents.map((dependent) => union([this.read(dependent), UNKNOWN]))];
  }

  #readAll(schemas: Json | undefined): Type[] {
    return Array.isArray(schemas) ? schemas.map((schema) => this.read(schema)) : [];
  }

  #reference(ref: string): Type {
    const names = pointerNames(ref);
    const known = names ? this.#references.get(ref) : UNKNOWN;
    if (known || !names) return known ?? UNKNOWN;
    const type = lazy(() => named(this.read(atPointer(this.#root, ref)), names.at(-1)));
    this.#references.set(ref, type);
    return type;
  }

  #own(schema: JsonObject): Type {
    if (schema.type !== undefined) return union([schema.type].flat().map((name) => this.#ofType(name, schema)));
    const implied = [
      ...(OBJECT_KEYWORDS.some((keyword) => keyword in schema) ? [this.#object(schema)] : []),
      ...(LIST_KEYWORDS.some((keyword) => keyword in schema) ? [this.#list(schema)] : []),
    ];
    const variants = implied.flatMap((type) => type.variants);
    return variants.length > 0
      ? typeOf(...variants, { kind: "other", except: variants.map(({ kind }) => kind) })
      : UNKNOWN;
  }

  #ofType(name: Json, schema: JsonObject): Type {
    if (name === "object") return this.#object(schema);
    return name === "array" ? this.#list(schema) : (PLAIN_TYPES.get(name) ?? UNKNOWN);
  }

  #object(schema: JsonObject): Type {
    const properties = Object.entries(isJsonObject(schema.properties) ? schema.properties : {});
    const fields = new Map(properties.map(([name, property]) => [name, this.read(property)]));
    const required = new Set(Array.isArray(schema.required) ? schema.required.map(String) : []);
    return typeOf({ kind: "object", fields, required, rest: this.#rest(schema) });
  }

  #rest(schema: JsonObject): Type | undefined {
    const more = schema.additionalProperties ?? schema.unevaluatedProperties;
    const patterns = this.#readAll(valuesOf(schema.patternProperties));
    if (patterns.length > 0) return lazy(() => union([...patterns, more === undefined ? OTHER : this.read(more)]));
    if (more === undefined) return schema.properties === undefined ? UNKNOWN : undefined;
    if (more === false) return undefined;
    return lazy(() => (schema.additionalProperties === undefined ? UNKNOWN : this.read(more)));
  }

  #list({ items, prefixItems, additionalItems, minItems, maxItems }: JsonObject): Type {
    const [leading, later] = Array.isArray(items) ? [items, additionalItems] : [this.#draft7 ? [] : prefixItems, items];
    const tuple = this.#readAll(leading);
    const most = Math.min(
      typeof maxItems === "number" ? maxItems : Infinity,
      later === false ? tuple.length : Infinity,
    );
    const element = lazy(() => union(most > tuple.length || most === 0 ? [...tuple, this.read(later)] : tuple));
    return listOf(element, typeof minItems === "number" ? Math.min(minItems, most) : 0, most);
  }
}

function startsResource({ $id }: JsonObject): boolean {
  return typeof $id === "string" && !$id.startsWith("#");
}

function valuesOf(map: Json | undefined): Json[] {
  return isJsonObject(map) ? Object.values(map) : [];
}
