import { isJsonObject, type Json, type JsonObject } from "./json.ts";

/** The names along a `$ref` such as `#/$defs/Node`. Absent when it is no JSON Pointer into its own document. */
export function pointerNames(ref: string): string[] | undefined {
  if (ref !== "#" && !ref.startsWith("#/")) return undefined;
  try {
    const names = decodeURIComponent(ref).split("/").slice(1);
    return names.map((name) => name.replaceAll("~1", "/").replaceAll("~0", "~"));
  } catch {
    return undefined;
  }
}

/** The part of a document that such a `$ref` leads to. */
export function atPointer(document: Json | undefined, ref: string): Json | undefined {
  return pointerNames(ref)?.reduce((parent: Json | undefined, name) => {
    if (Array.isArray(parent)) return parent[Number(name)];
    return isJsonObject(parent) && Object.hasOwn(parent, name) ? parent[name] : undefined;
  }, document);
}

export function pointerTo(names: string[]): string {
  const escaped = names.map((name) => name.replaceAll("~", "~0").replaceAll("/", "~1").replaceAll("%", "%25"));
  return ["#", ...escaped].join("/");
}

export function isDraft7(schema: Json): boolean {
  return isJsonObject(schema) && typeof schema.$schema === "string" && schema.$schema.includes("draft-07");
}

const DATA_KEYWORDS = ["const", "enum", "default", "examples", "example"];

const NAME_KEYWORDS = ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];

/** A copy in which each schema directly inside is changed. Values that are data stay as they are. */
export function mapInnerSchemas(schema: JsonObject, change: (inner: Json) => Json): JsonObject {
  const each = (value: Json) => (Array.isArray(value) ? value.map(change) : change(value));
  return mapMembers(schema, (value, keyword) => {
    if (DATA_KEYWORDS.includes(keyword)) return value;
    return NAME_KEYWORDS.includes(keyword) && isJsonObject(value) ? mapMembers(value, each) : each(value);
  });
}

function mapMembers(object: JsonObject, change: (value: Json, key: string) => Json): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}
