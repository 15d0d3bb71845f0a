// Finds the schema that each `$ref` of a self-contained schema names: by pointer, `$id` or anchor.

import { isJsonObject, type Json, type JsonObject } from "../../../ir/common/json.ts";
import { atPointer, mapInnerSchemas } from "../../../ir/common/json-schema.ts";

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
      const target = atPointer(named.get(document), `#${fragment}`) ?? named.get(url);
      return [schema, target ?? true];
    }),
  );
}

function resolve(reference: string, base: string): string {
  return URL.parse(reference, base)?.href ?? reference;
}
