// The two slips in a submission that are put right and not rejected. Nothing else is ever changed.
import { isJsonObject, type Json, type JsonObject } from "../../../ir/common/json.ts";
import { fromJsonText } from "./json-text.ts";
import { admits, propertyNames, requiredNames, type SchemaReader, typeOf, type Variant, valuesOf } from "./variants.ts";

export interface Coerced {
  value: Json;
  /** Values of a type that the schema does not mean. The validator misses those where `type` is left out. */
  errors: string[];
}

/**
 * Reads a list or object sent as JSON text, where the schema admits no string. Removes a null from an optional
 * property that cannot be null.
 */
export function coerce(reader: SchemaReader, root: Variant[], sent: Json): Coerced {
  const errors: string[] = [];
  const membersOf = (variants: Variant[], key: string | number) =>
    distinct(variants.flatMap((one) => reader.member(one, key)));

  function visit(given: Json, variants: Variant[], path: string): Json {
    const value =
      typeof given === "string" && !variants.some(({ type }) => type === "string") ? fromJsonText(given) : given;
    const fitting = variants.filter(({ type }) => admits(type, value));
    if (fitting.length === 0) {
      const types = [...new Set(variants.map(({ type }) => type))].join(" or ");
      errors.push(`${path || "/"}: expected ${types}, got ${typeOf(value)}`);
      return value;
    }
    if (fitting.some(({ parts }) => parts.length === 0)) return value;
    if (Array.isArray(value))
      return value.map((element, index) => visit(element, membersOf(fitting, index), `${path}/${index}`));
    return isJsonObject(value) ? visitObject(value, fitting, path) : value;
  }

  function visitObject(object: JsonObject, fitting: Variant[], path: string): JsonObject {
    const meant = fitting.length > 1 ? fitting.filter((variant) => isMeant(variant, object)) : [];
    const variants = meant.length > 0 ? meant : fitting;
    const entries = Object.entries(object).flatMap(([key, value]) => {
      const members = membersOf(variants, key);
      const isOptional = (variant: Variant) =>
        propertyNames(variant).includes(key) && !requiredNames(variant).includes(key);
      const isAbsent = value === null && !members.some(({ type }) => type === "null") && variants.some(isOptional);
      return isAbsent ? [] : [[key, visit(value, members, `${path}/${key}`)]];
    });
    return Object.fromEntries(entries);
  }

  /** Picks among the alternatives of a union by their required properties and their tags. */
  function isMeant(variant: Variant, object: JsonObject): boolean {
    return requiredNames(variant).every((key) => {
      const value = object[key];
      if (value === undefined || typeof value === "object") return value !== undefined;
      return reader.member(variant, key).some(({ parts }) => valuesOf(parts)?.includes(value) ?? true);
    });
  }

  return { value: visit(sent, root, ""), errors };
}

/** The alternatives of a recursive union would otherwise multiply with each level of the value. */
function distinct(variants: Variant[]): Variant[] {
  const isSame = (a: Variant, b: Variant) =>
    a.type === b.type && a.parts.length === b.parts.length && a.parts.every((part, index) => part === b.parts[index]);
  return variants.filter((variant, index) => variants.findIndex((other) => isSame(variant, other)) === index);
}
