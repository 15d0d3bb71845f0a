import { isJsonObject, type Json, type JsonObject, type Literal, listIn } from "../../ir/common/json.ts";
import { atPointer } from "../../ir/common/json-schema.ts";
import { LIMITS } from "../../ir/common/limits.ts";
import type { JsonSchema } from "../../ir/plan/plan.ts";
import { Refusal } from "../contracts/job.ts";

/** Below this depth lists and objects hold only what they must, so that a recursive schema ends. */
const FULL_DEPTH = 4;
const MAX_DEPTH = 16;
/** About what a made-up element takes. */
const ELEMENT_BYTES = 32;

interface Position {
  root: JsonSchema;
  /** The field's name, and what tells this value from its like elsewhere. */
  name?: string;
  label: string;
  /** The index in the nearest list, which picks among an enum's values so that filters on it find something. */
  index: number;
  depth: number;
  variation: Variation;
  /** Counts against the size limit, before anything is built. */
  spend(bytes: number): void;
}

/** How a value is to differ from the usual one. */
export interface Variation {
  /** From 1 on, lists are as short as they may be. Each further try gives the next value of each enum, and the other boolean. */
  tries: number;
  /** Every field of this name has this value, where that fits. Without a name, the whole value has. */
  field?: { name?: string; value: Literal };
}

/** A value of the schema's shape whose text says that it is made up. Patterns and formats are not followed. */
export function invent(schema: JsonSchema, label: string, variation: Variation = { tries: 0 }): Json {
  let room: number = LIMITS.resultBytes;
  const spend = (bytes: number) => {
    room -= bytes;
    if (room < 0)
      throw new Refusal(
        `The schema of ${label} asks for more than a dry run makes up. Lower its minItems or minLength, or let its recursion end.`,
      );
  };
  return instanceOf(schema, { root: schema, label, index: variation.tries, depth: 0, variation, spend });
}

function instanceOf(source: Json | undefined, position: Position): Json {
  if (position.depth > MAX_DEPTH) return null;
  const schema = flatten(source, position, new Set());
  if (schema.const !== undefined) return schema.const;
  const { field } = position.variation;
  if (field && field.name === position.name && admits(schema, field.value)) return field.value;
  if (Array.isArray(schema.enum)) return schema.enum[position.index % schema.enum.length] ?? null;
  // Once deep, null is what ends a tree whose branches are required.
  if (position.depth >= FULL_DEPTH && isBranching(schema) && admits(schema, null)) return null;
  switch (typeOf(schema)) {
    case "object":
      return objectOf(schema, position);
    case "array":
      return listOf(schema, position);
    case "boolean":
      return position.variation.tries % 2 === 0;
    case "integer":
    case "number":
      return numberOf(schema, position.index + 1);
    case "null":
      return null;
    default:
      position.spend(bound(schema.minLength) ?? 0);
      return `made-up ${position.name ?? "text"} of ${position.label}`
        .padEnd(bound(schema.minLength) ?? 0, ".")
        .slice(0, bound(schema.maxLength));
  }
}

function isBranching({ properties }: JsonObject): boolean {
  return JSON.stringify(properties ?? {}).includes('"$ref"');
}

function admits(schema: JsonObject, value: Literal): boolean {
  if (Array.isArray(schema.enum)) return schema.enum.includes(value);
  const types = [schema.type ?? []].flat();
  if (typeof value !== "number") return types.includes(value === null ? "null" : typeof value);
  return (
    (types.includes("number") || (types.includes("integer") && Number.isInteger(value))) &&
    numberOf(schema, value) === value
  );
}

/** Merges in what `$ref` and `allOf` name, and one branch of a union: once deep, one that does not go deeper. */
function flatten(schema: Json | undefined, position: Position, seen: Set<JsonObject>): JsonObject {
  if (!isJsonObject(schema) || seen.has(schema)) return {};
  seen.add(schema);
  const { $ref, allOf, anyOf, oneOf, ...own } = schema;
  const branches = listIn(anyOf ?? oneOf);
  const suits = (one: Json): boolean =>
    position.depth < FULL_DEPTH ? objectIn(one).type !== "null" : !JSON.stringify(one).includes('"$ref"');
  const parts = [
    typeof $ref === "string" ? atPointer(position.root, $ref) : undefined,
    ...listIn(allOf),
    branches.find(suits) ?? branches[0],
  ];
  return parts.map((part) => flatten(part, position, seen)).reduce(merge, own);
}

function merge(schema: JsonObject, part: JsonObject): JsonObject {
  const properties = { ...objectIn(part.properties), ...objectIn(schema.properties) };
  const required = [...listIn(part.required), ...listIn(schema.required)];
  return { ...part, ...schema, ...(Object.keys(properties).length > 0 && { properties, required }) };
}

function typeOf({ type, properties, items, prefixItems }: JsonObject): Json | undefined {
  if (Array.isArray(type)) return type.find((one) => one !== "null") ?? "null";
  return type ?? (properties ? "object" : (items ?? prefixItems) && "array");
}

function objectOf(schema: JsonObject, position: Position): JsonObject {
  const properties = new Map(Object.entries(objectIn(schema.properties)));
  const names = new Set([
    ...(position.depth < FULL_DEPTH ? properties.keys() : []),
    ...listIn(schema.required).map(String),
  ]);
  position.spend(names.size * ELEMENT_BYTES);
  return Object.fromEntries(
    [...names].map((name) => [
      name,
      instanceOf(properties.get(name), { ...position, name, depth: position.depth + 1 }),
    ]),
  );
}

function listOf(schema: JsonObject, position: Position): Json[] {
  const fixed = listIn(schema.prefixItems ?? schema.items);
  const usual = fixed.length || (position.depth < FULL_DEPTH && position.variation.tries === 0 ? 2 : 0);
  const length = Math.min(
    Math.max(usual, bound(schema.minItems) ?? 0),
    bound(schema.maxItems) ?? Number.POSITIVE_INFINITY,
  );
  position.spend(length * ELEMENT_BYTES);
  return Array.from({ length }, (_, index) =>
    instanceOf(fixed[index] ?? schema.items, {
      ...position,
      index,
      label: `${position.label}.${index}`,
      depth: position.depth + 1,
    }),
  );
}

function numberOf(schema: JsonObject, usual: number): number {
  const step = typeOf(schema) === "integer" ? 1 : 0.001;
  const least = bound(schema.minimum) ?? (bound(schema.exclusiveMinimum) ?? Number.NEGATIVE_INFINITY) + step;
  const most = bound(schema.maximum) ?? (bound(schema.exclusiveMaximum) ?? Number.POSITIVE_INFINITY) - step;
  return Math.min(Math.max(usual, least), most);
}

function bound(value: Json | undefined): number | undefined {
  return typeof value === "number" ? value : undefined;
}

function objectIn(value: Json | undefined): JsonObject {
  return isJsonObject(value) ? value : {};
}
