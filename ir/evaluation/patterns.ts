// Reads a schema's `pattern` as JavaScript, Zod and Pydantic write it.

import { isJsonObject, type Json } from "../common/json.ts";
import { mapInnerSchemas } from "../common/json-schema.ts";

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

/** A copy of the schema with each pattern passed through `rewrite`. */
export function mapPatterns(schema: Json, rewrite: (pattern: string) => string): Json {
  if (!isJsonObject(schema)) return schema;
  const copy = mapInnerSchemas(schema, (inner) => mapPatterns(inner, rewrite));
  if (typeof copy.pattern === "string") copy.pattern = rewrite(copy.pattern);
  if (isJsonObject(copy.patternProperties))
    copy.patternProperties = Object.fromEntries(
      Object.entries(copy.patternProperties).map(([key, inner]) => [rewrite(key), inner]),
    );
  return copy;
}
