// Finds the schema that each `$ref` of a self-contained schema names: by pointer, `$id` or anchor.
import { isJsonObject, type Json, type JsonObject } from "../../../ir/common/json.ts";
import { pointerNames } from "../../../ir/common/json-schema.ts";

const DATA_KEYWORDS = ["const", "enum", "default", "examples", "example"];
const NAME_KEYWORDS = ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];
const ROOT_URL = "schema://root/";

/** From each schema object that has a reference, to its target. */
export type References = Map<JsonObject, Json>;

export function findReferences(root: Json): References {
  const named = new Map<string, Json>([[ROOT_URL, root]]);
  const referring = new Map<JsonObject, string>();
  const visit = (schema: Json, outer: string): Json => {
    if (!isJsonObject(schema)) return schema;
    const { $id, $anchor, $dynamicAnchor, $ref = schema.$dynamicRef } = schema;
    const id = typeof $id === "string" ? resolve($id, outer) : undefined;
    const base = id?.split("#")[0] ?? outer;
    for (const anchor of [$anchor, $dynamicAnchor])
      if (typeof anchor === "string") named.set(`${base}#${anchor}`, schema);
    if (id) named.set(id.replace(/#$/, ""), schema);
    if (typeof $ref === "string") referring.set(schema, resolve($ref, base));
    return mapInnerSchemas(schema, (inner) => visit(inner, base));
  };
  visit(root, ROOT_URL);

  return new Map(
    [...referring].map(([schema, url]) => {
      const [document = "", fragment = ""] = url.split("#");
      const target = pointerNames(`#${fragment}`)?.reduce(memberOf, named.get(document)) ?? named.get(url);
      return [schema, target ?? true];
    }),
  );
}

function resolve(reference: string, base: string): string {
  return URL.parse(reference, base)?.href ?? reference;
}

function memberOf(value: Json | undefined, name: string): Json | undefined {
  if (Array.isArray(value)) return value[Number(name)];
  return isJsonObject(value) && Object.hasOwn(value, name) ? value[name] : undefined;
}

/** A copy in which each schema directly inside is changed. Values that are data stay as they are. */
export function mapInnerSchemas(schema: JsonObject, change: (inner: Json) => Json): JsonObject {
  const each = (value: Json) => (Array.isArray(value) ? value.map(change) : change(value));
  return mapMembers(schema, (value, keyword) => {
    if (DATA_KEYWORDS.includes(keyword)) return value;
    return NAME_KEYWORDS.includes(keyword) && isJsonObject(value) ? mapMembers(value, each) : each(value);
  });
}

export function mapMembers(object: JsonObject, change: (value: Json, key: string) => Json): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]));
}
