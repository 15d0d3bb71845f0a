// The tool's `spec` parameter: its schema in the form that every provider takes, and the workflow that a model means by it.
import { SHAPES } from "../../grammar/schema.ts";
import type { Shape } from "../../grammar/shape.ts";
import { FANOUT_KEYS, STEP_FORMS, THINKING_LEVELS } from "../../grammar/vocabulary.ts";
import { isJsonObject, type Json, type JsonObject } from "../../ir/common/json.ts";
import { fromJsonText } from "../../runtime/pi/schemas/json-text.ts";

/** Keys of a workflow that one which is run once can do without. They are still accepted. */
const FOR_SAVED_FILES = ["$schema", "description", "args", "cache"];

/** A union is offered as its first type, but for these, where another is the more useful. */
const OFFERED: Record<string, string> = { over: "string", schema: "object" };

/**
 * Some providers refuse every request once a tool has a schema with no `type`, or with a `$ref`. So a union is offered as
 * one of its types, any JSON as a string, and a block's phases as objects.
 */
function plain(shape: Shape, key = ""): Shape {
  const { type, properties, required, items, anyOf, enum: values } = shape;
  if (!type) return OFFERED[key] || !anyOf?.[0] ? { type: OFFERED[key] ?? "string" } : plain(anyOf[0]);
  if (shape === SHAPES.step.properties.phases) return { type, items: { type: "object" } };
  const members = Object.entries(properties ?? {}).filter(
    ([name]) => shape !== SHAPES.workflow || !FOR_SAVED_FILES.includes(name),
  );
  return {
    type,
    // The system prompt lists each model's own thinking levels.
    ...(values && values !== THINKING_LEVELS && { enum: values }),
    ...(items && { items: plain(items) }),
    ...(properties && { properties: Object.fromEntries(members.map(([name, inner]) => [name, plain(inner, name)])) }),
    ...(required && required.length < members.length && { required }),
  };
}

export const SPEC_SCHEMA = plain(SHAPES.workflow);

/** Text is kept as it was written unless it needs tidying, since diagnostics point into it. */
export function specSource(spec: Json): string {
  const given = typeof spec === "string" ? fromJsonText(spec) : spec;
  const tidied = tidy(given, SHAPES.workflow);
  const isUnchanged = typeof spec === "string" && JSON.stringify(tidied) === JSON.stringify(given);
  return isUnchanged ? spec : JSON.stringify(tidied, null, 1);
}

/** Removes optional keys that were only filled in, and reads JSON text where `plain` offered a string in its place. */
function tidy(value: Json, shape: Shape): Json {
  const { type, anyOf, items, properties, required = [] } = shape;
  // Where lines may stand, a string is the text itself, even if it reads as JSON.
  if (!type && typeof value === "string")
    return (anyOf?.some((one) => one.type === "object") ?? true) ? fromJsonText(value) : value;
  if (Array.isArray(value) && items) return value.map((element) => tidy(element, items));
  if (!isJsonObject(value) || !properties) return value;
  const members = Object.entries(value).flatMap(([key, member]) => {
    const inner = Object.hasOwn(properties, key) ? properties[key] : undefined;
    if (!inner) return [[key, member]];
    const isFiller = !required.includes(key) && isBlank(member, inner) && !isMeant(value, key);
    return isFiller ? [] : [[key, tidy(member, inner)]];
  });
  return Object.fromEntries(members);
}

function isBlank(value: Json, shape: Shape): boolean {
  const shapes = shape.anyOf ?? [shape];
  if (Array.isArray(value)) return value.length === 0;
  if (value === 0) return shapes.some(({ minimum = 0 }) => minimum > 0);
  if (value === false) return shapes.some(({ type }) => type === "boolean");
  if (!isJsonObject(value)) return value === null || value === "";
  const properties = shapes.find((one) => one.properties)?.properties;
  return Object.entries(value).every(([key, member]) => properties?.[key] && isBlank(member, properties[key]));
}

/** An empty list or a `false` is meant where the step or phase can have that key: no tools, no writes, no cache. */
function isMeant(owner: JsonObject, key: string): boolean {
  const forms = Object.entries<readonly string[]>(STEP_FORMS).filter(([form]) => !isBlank(owner[form] ?? null, {}));
  if (key === "value") return forms.length === 0;
  if (!Array.isArray(owner[key]) && owner[key] !== false) return false;
  return FANOUT_KEYS.includes(key) ? owner.kind === "fanout" : forms.some(([, keys]) => keys.includes(key));
}
