import { isJsonObject, type Json } from "./json.ts";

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

export function pointerTo(names: string[]): string {
  const escaped = names.map((name) => name.replaceAll("~", "~0").replaceAll("/", "~1").replaceAll("%", "%25"));
  return ["#", ...escaped].join("/");
}

export function isDraft7(schema: Json): boolean {
  return isJsonObject(schema) && typeof schema.$schema === "string" && schema.$schema.includes("draft-07");
}
