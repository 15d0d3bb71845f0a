// The tool's `spec` parameter: its schema in the form that every provider takes, and the workflow that a model means by it.
import { SHAPES, type Shape } from "../../grammar/schema.ts";
import { FANOUT_KEYS, STEP_FORMS } from "../../grammar/vocabulary.ts";
import { isJsonObject, type Json, type JsonObject } from "../../ir/common/json.ts";
import { fromJsonText } from "../../runtime/pi/schemas/json-text.ts";

/** Keys that mean nothing in a workflow that is run once. */
const FOR_SAVED_FILES = ["$schema", "description"];

/** Some providers refuse every request once a tool has a schema with no `type`. So a union is offered as one of its types. */
function plain({ type, properties, required, items, anyOf, enum: values }: Shape): Shape {
  if (!type) {
    const types = anyOf?.map((branch) => branch.type) ?? ["any JSON"];
    const offered = types.includes("object") ? "object" : "string";
    return { type: offered, description: `or ${types.filter((other) => other !== offered).join(" or ")}` };
  }
  const members = Object.entries(properties ?? {}).filter(([key]) => !FOR_SAVED_FILES.includes(key));
  return {
    type,
    ...(values && { enum: values }),
    ...(items && { items: plain(items) }),
    ...(properties && { properties: Object.fromEntries(members.map(([key, shape]) => [key, plain(shape)])) }),
    ...(required && { required }),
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
  if (!type && typeof value === "string") {
    const parsed = fromJsonText(value);
    const parsedType = Array.isArray(parsed) ? "array" : "object";
    return !anyOf || anyOf.some((branch) => branch.type === parsedType) ? parsed : value;
  }
  if (Array.isArray(value) && items) return value.map((element) => tidy(element, items));
  if (!isJsonObject(value) || !properties) return value;
  const members = Object.entries(value).flatMap(([key, member]) => {
    const inner = Object.hasOwn(properties, key) ? properties[key] : undefined;
    if (!inner) return [[key, member]];
    const isFiller = !required.includes(key) && isBlank(member, inner) && !meansNone(value, key);
    return isFiller ? [] : [[key, tidy(member, inner)]];
  });
  return Object.fromEntries(members);
}

function isBlank(value: Json, { properties, minimum = 0, type }: Shape): boolean {
  if (Array.isArray(value)) return value.length === 0;
  if (!isJsonObject(value))
    return value === null || value === "" || (value === 0 && minimum > 0) || (value === false && type === "boolean");
  return Object.entries(value).every(([key, member]) => properties?.[key] && isBlank(member, properties[key]));
}

/** An empty list of tools, writes or items says that there are none, where the step or phase can have them. */
function meansNone(owner: JsonObject, key: string): boolean {
  if (!Array.isArray(owner[key])) return false;
  if (FANOUT_KEYS.includes(key)) return owner.kind === "fanout";
  const forms: [string, readonly string[]][] = Object.entries(STEP_FORMS);
  return forms.some(([form, keys]) => keys.includes(key) && !isBlank(owner[form] ?? null, {}));
}
