// Rewrites a JSON Schema in the part of the standard that every provider accepts: one `type` on each schema, `anyOf`
// with nothing but a description beside it, `items` on each array, and no references. What that part cannot express
// goes into the descriptions, so the model is still told all of it.

import { isJsonObject, type Json, type JsonObject } from "../../../ir/common/json.ts";
import { mapInnerSchemas } from "../../../ir/common/json-schema.ts";
import {
  admits,
  propertyNames,
  requiredNames,
  type SchemaReader,
  tupleLength,
  type Variant,
  valuesOf,
} from "./variants.ts";

/** Once this many schemas are written, a definition that is used again is named and not repeated. */
const MOST_REPEATED = 400;

const KEPT: Record<string, string[]> = {
  string: ["minLength", "maxLength"],
  number: ["minimum", "maximum"],
  integer: ["minimum", "maximum"],
  array: ["minItems", "maxItems"],
};
const NUMERIC = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];
const FOR_TYPE: Record<string, string[]> = {
  string: ["minLength", "maxLength", "pattern", "format"],
  number: NUMERIC,
  integer: NUMERIC,
  array: ["minItems", "maxItems", "uniqueItems", "contains", "minContains", "maxContains", "unevaluatedItems"],
  object: ["minProperties", "maxProperties", "patternProperties", "propertyNames", "dependentRequired"],
};
const TYPED = new Set(Object.values(FOR_TYPE).flat());
/** Keywords that the rewriting itself accounts for, or that say nothing about the value. */
const ACCOUNTED =
  /^(\$.*|definitions|discriminator|type|enum|const|title|description|properties|required|additionalProperties|items|prefixItems|additionalItems|allOf|anyOf|oneOf)$/;

const SCALARS = ["string", "number", "boolean", "object", "null"].map((type) => ({ type }));
const ANYTHING = { anyOf: [...SCALARS, { type: "array", items: { anyOf: SCALARS, description: "Or a list." } }] };

export function portable(reader: SchemaReader, variants: Variant[]): JsonObject {
  return new Writer(reader).write(variants, "result");
}

class Writer {
  readonly #reader: SchemaReader;
  readonly #ids = new Map<JsonObject, number>();
  /** Where each object or list was first written, and those that are being written now. */
  readonly #first = new Map<string, string>();
  readonly #open = new Map<string, string>();
  readonly #inlined = new Set<Json>();
  #written = 0;

  constructor(reader: SchemaReader) {
    this.#reader = reader;
  }

  write(variants: Variant[], path: string): JsonObject {
    const [first, second] = variants;
    if (!first) return { type: "null", description: "No value is allowed here." };
    if (!second) return this.#variant(first, path, []);
    const common = first.parts.filter((part) => variants.every(({ parts }) => parts.includes(part)));
    const isOnlyOfType = (variant: Variant) =>
      variants.every((other) => other === variant || other.type !== variant.type);
    const branches = variants.map((variant, index) =>
      this.#variant(variant, isOnlyOfType(variant) ? path : `${path}(alternative ${index + 1})`, common),
    );
    const exclusive = common.some(({ oneOf }) => oneOf) ? ["It must fit exactly one alternative."] : [];
    return described({ anyOf: branches }, [
      ...notesOf(common),
      ...exclusive,
      ...this.#rules(common, (keyword) => !TYPED.has(keyword)),
    ]);
  }

  /** `common` are the parts whose descriptions the union around it gives. */
  #variant(variant: Variant, path: string, common: JsonObject[]): JsonObject {
    const { type, parts } = variant;
    this.#written++;
    const schema: JsonObject = { type };
    for (const keyword of KEPT[type] ?? []) {
      const bounds = parts.map((part) => part[keyword]).filter((bound) => typeof bound === "number");
      if (bounds.length > 0) schema[keyword] = keyword.startsWith("min") ? Math.max(...bounds) : Math.min(...bounds);
    }
    const own = parts.filter((part) => !common.includes(part));
    const notes = notesOf(own);
    const values = valuesOf(parts)?.filter((value) => admits(type, value));
    if (values && ["string", "number", "integer"].includes(type)) schema.enum = values;
    else if (values && type !== "null") notes.push(`Must be one of ${JSON.stringify(values)}.`);
    if (type === "object" || type === "array") notes.push(...this.#members(variant, path, schema));
    const isLeft = (keyword: string) => Boolean(FOR_TYPE[type]?.includes(keyword)) && !KEPT[type]?.includes(keyword);
    return described(schema, [
      ...notes,
      ...this.#rules(parts, isLeft),
      ...this.#rules(own, (keyword) => !TYPED.has(keyword)),
    ]);
  }

  /** Adds `properties` or `items` to the schema, and gives the notes that go with them. */
  #members(variant: Variant, path: string, schema: JsonObject): string[] {
    const key = this.#keyOf(variant);
    const same = this.#open.get(key) ?? (this.#written > MOST_REPEATED ? this.#first.get(key) : undefined);
    if (!key || same) {
      if (variant.type === "array") schema.items = ANYTHING;
      return same ? [`Has the same schema as ${same}.`] : [];
    }
    if (!this.#first.has(key)) this.#first.set(key, path);
    this.#open.set(key, path);
    const notes =
      variant.type === "array" ? this.#items(variant, path, schema) : this.#properties(variant, path, schema);
    this.#open.delete(key);
    return notes;
  }

  #items(variant: Variant, path: string, schema: JsonObject): string[] {
    const length = tupleLength(variant);
    const rest = this.#reader.member(variant, length);
    if (rest.length === 0) schema.maxItems = Math.min(length, Number(schema.maxItems ?? length));
    const positions = Array.from({ length }, (_, index) =>
      this.write(this.#reader.member(variant, index), `${path}[${index}]`),
    );
    const hasRest = length === 0 || Number(schema.maxItems ?? Number.POSITIVE_INFINITY) > length;
    const all = hasRest ? [...positions, this.write(rest, `${path}[]`)] : positions;
    schema.items = unionOf(all);
    if (length === 0) return [];
    const later = hasRest ? ` Any others: ${JSON.stringify(all.at(-1))}.` : "";
    return [`Its elements, in order: ${JSON.stringify(positions)}.${later}`];
  }

  #properties(variant: Variant, path: string, schema: JsonObject): string[] {
    const required = requiredNames(variant);
    const members = [...new Set([...propertyNames(variant), ...required])].map((name) => ({
      name,
      variants: this.#reader.member(variant, name),
    }));
    const allowed = members.filter(({ name, variants }) => variants.length > 0 || required.includes(name));
    if (required.length > 0) schema.required = required;
    if (allowed.length > 0)
      schema.properties = Object.fromEntries(
        allowed.map(({ name, variants }) => [name, this.write(variants, `${path}.${name}`)]),
      );
    const hasPatterns = variant.parts.some(({ patternProperties }) => patternProperties);
    const others = variant.parts
      .map(({ additionalProperties = true }) => additionalProperties)
      .filter((one) => one !== true && JSON.stringify(one) !== "{}");
    const notes = members
      .filter((member) => !allowed.includes(member))
      .map(({ name }) => `Must not have ${JSON.stringify(name)}.`);
    if (others.length === 0) return notes;
    const rest = others.includes(false) ? false : this.write(this.#reader.variants(others), `${path}.*`);
    if (hasPatterns) return [...notes, `Properties that match no pattern: ${JSON.stringify(rest)}.`];
    schema.additionalProperties = rest;
    return notes;
  }

  /** Equal for variants that have the same members, and empty for those with none. */
  #keyOf({ type, parts }: Variant): string {
    const keywords = type === "array" ? ["items", "prefixItems"] : ["properties", "additionalProperties", "required"];
    const ids = parts
      .filter((part) => keywords.some((keyword) => keyword in part))
      .map((part) => {
        if (!this.#ids.has(part)) this.#ids.set(part, this.#ids.size);
        return this.#ids.get(part);
      });
    return ids.length > 0 ? `${type} ${ids}` : "";
  }

  /** The keywords that some provider refuses, as a sentence for each part. */
  #rules(parts: JsonObject[], isWanted: (keyword: string) => boolean): string[] {
    return parts.flatMap((part) => {
      const isLeft = (keyword: string) =>
        !ACCOUNTED.test(keyword) || (this.#reader.unexpanded.has(part) && /^(any|one)Of$/.test(keyword));
      const rules = Object.fromEntries(
        Object.entries(part).filter(([keyword]) => isLeft(keyword) && isWanted(keyword)),
      );
      return Object.keys(rules).length > 0 ? [`Also: ${JSON.stringify(this.#inline(rules))}.`] : [];
    });
  }

  /** Each reference is followed by its target, the first time that it is met. */
  #inline(schema: Json): Json {
    if (!isJsonObject(schema)) return schema;
    const copy = mapInnerSchemas(schema, (inner) => this.#inline(inner));
    const target = this.#reader.references.get(schema);
    if (target === undefined || this.#inlined.has(target)) return copy;
    this.#inlined.add(target);
    return { ...copy, allOf: [this.#inline(target), ...[copy.allOf ?? []].flat()] };
  }
}

/** Titles that only repeat a name, as generators write them, are one or a few capitalised words. */
function notesOf(parts: JsonObject[]): string[] {
  const texts = parts.flatMap(({ title, description }) => [
    /^[A-Z]\w*( [A-Z]\w*)* ?$/.test(String(title)) ? undefined : title,
    description,
  ]);
  return texts.filter((text) => typeof text === "string");
}

function described(schema: JsonObject, notes: string[]): JsonObject {
  return notes.length > 0 ? { ...schema, description: [...new Set(notes)].join(" ") } : schema;
}

/** One schema that admits what any of these does. */
function unionOf(schemas: JsonObject[]): Json {
  const branches = schemas.length > 1 ? schemas.flatMap(({ anyOf, ...rest }) => anyOf ?? rest) : schemas;
  const [first = {}, ...others] = new Map(branches.map((branch) => [JSON.stringify(branch), branch])).values();
  return others.length > 0 ? { anyOf: [first, ...others] } : first;
}
