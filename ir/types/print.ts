import { isName, printLiteral } from "../../grammar/reference.ts";
import { described, isScalar, type ObjectType, type Type, type Variant } from "./type.ts";

const MOST_SHOWN = 12;

/** In TypeScript's notation. Objects are spelt out `depth` deep, and below that go by their names. */
export function printType(type: Type, depth = 2): string {
  return alternatives(type, depth, 0).join(" | ") || "never";
}

function alternatives({ variants }: Type, depth: number, lists: number): string[] {
  const ordered = variants.toSorted((a, b) => Number(a.kind === "null") - Number(b.kind === "null"));
  const printed = ordered.slice(0, MOST_SHOWN + 1).flatMap((variant) => printVariant(variant, depth, lists));
  return cut([...new Set(printed)]);
}

function printVariant(variant: Variant, depth: number, lists: number): string[] {
  if (variant.kind === "other") return [];
  if (variant.kind === "object") return [printObject(variant, depth)];
  if (variant.kind === "list") {
    const elements = lists > 3 ? ["…"] : alternatives(variant.element, depth, lists + 1);
    return [elements.length > 1 ? `(${elements.join(" | ")})[]` : `${elements[0] ?? "never"}[]`];
  }
  if (variant.kind === "unknown") return [variant.demand?.kind?.name.replace("array", "unknown[]") ?? "unknown"];
  if (!isScalar(variant)) return [variant.kind];
  if (!variant.values || variant.values.size > MOST_SHOWN) return [variant.integer ? "integer" : variant.kind];
  return [...variant.values].map(printLiteral);
}

function printObject({ name, fields, required, rest }: ObjectType, depth: number): string {
  if (depth <= 0) return name ?? "{ … }";
  const members = [...fields].slice(0, MOST_SHOWN + 1).map(([key, type]) => {
    return `${isName(key) ? key : printLiteral(key)}${required.has(key) ? "" : "?"}: ${printType(type, depth - 1)}`;
  });
  const shown = cut(rest ? [...members, "…"] : members);
  return shown.length > 0 ? `{ ${shown.join(", ")} }` : "{}";
}

function cut(parts: string[]): string[] {
  return parts.length > MOST_SHOWN ? [...parts.slice(0, MOST_SHOWN), "…"] : parts;
}

const NOUNS = {
  string: "text",
  number: "a number",
  boolean: "a boolean",
  list: "a list",
  array: "a list",
  object: "an object",
  null: "null",
  unknown: "unknown",
  other: "unknown",
};

export function nounOf(kind: keyof typeof NOUNS): string {
  return NOUNS[kind];
}

/** For a sentence: "text or a list". */
export function describeType(type: Type): string {
  return [...new Set(described(type).map(({ kind }) => NOUNS[kind]))].join(" or ") || "null";
}
