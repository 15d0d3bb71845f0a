// Reads a schema's `pattern` as JavaScript, Zod and Pydantic write it.

import { isJsonObject, type Json, type JsonObject } from "../common/json.ts";

function compiles(pattern: string, flags: string): boolean {
  try {
    return Boolean(new RegExp(pattern, flags));
  } catch {
    return false;
  }
}

const ANCHORS = new Map(Object.entries({ "\\A": "^", "\\Z": "$", "\\z": "$" }));

/**
 * The pattern in a form that the validator reads rightly. It tries the `u` flag and then none, and without the flag
 * `\A` and `\p{L}` would be plain letters, so what only the flag forbids is rewritten first.
 */
export function portablePattern(written: string): string {
  if (compiles(written, "u")) return written;
  const rewritten = written
    .replace(/\\.|\(\?P(?=<)|\(\?P=(\w+)\)/gsu, (found, group) => {
      if (!found.startsWith("\\")) return group ? `\\k<${group}>` : "(?";
      return (
        ANCHORS.get(found) ?? (/[ -/:-@[-`{-~]/.test(found.slice(1)) ? `\\x${found.charCodeAt(1).toString(16)}` : found)
      );
    })
    .replace(/(\\[dsw])-|-(?=\\[dsw])/gi, (_found, before = "") => `${before}\\x2d`)
    .replace(/^\(\?([ims]+)\)(.*)$/s, "(?$1:$2)");
  return compiles(rewritten, "u") || compiles(rewritten, "") ? rewritten : written;
}

/** As the validator builds it. */
export function regExpOf(written: string): RegExp {
  const pattern = portablePattern(written);
  return new RegExp(pattern, compiles(pattern, "u") ? "u" : "");
}

const DATA = ["const", "enum", "default", "examples", "example"];
const MAPS = ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];

/** A copy of the schema with each pattern passed through `rewrite`. */
export function mapPatterns(schema: Json, rewrite: (pattern: string) => string): Json {
  if (Array.isArray(schema)) return schema.map((part) => mapPatterns(part, rewrite));
  if (!isJsonObject(schema)) return schema;
  const inMap = (map: JsonObject, rename: (name: string) => string) =>
    Object.fromEntries(Object.entries(map).map(([name, part]) => [rename(name), mapPatterns(part, rewrite)]));
  const member = (key: string, value: Json): Json => {
    if (key === "pattern" && typeof value === "string") return rewrite(value);
    if (MAPS.includes(key) && isJsonObject(value)) return inMap(value, key === "patternProperties" ? rewrite : String);
    return DATA.includes(key) ? value : mapPatterns(value, rewrite);
  };
  return Object.fromEntries(Object.entries(schema).map(([key, value]) => [key, member(key, value)]));
}
