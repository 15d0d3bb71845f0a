// What providers refuse in a tool's schema. The sources are their API references and the errors that they return.
import type { Conversation, Tool } from "./api.ts";

// biome-ignore lint/suspicious/noExplicitAny: any JSON Schema, valid or not.
type Schema = any;
/** Gives the fault of one schema, without looking at those inside it. */
export type Rule = (schema: Schema, isRoot: boolean) => string | false | undefined;

const types = (schema: Schema) => [schema.type ?? []].flat();

export const rootIsObject: Rule = (schema, isRoot) =>
  isRoot && schema.type !== "object" && "the root must have type object";

export const noRootKeyword =
  (...keywords: string[]): Rule =>
  (schema, isRoot) =>
    isRoot &&
    keywords.some((keyword) => keyword in schema) &&
    `${keywords.join(", ")} are not supported at the top level`;

export const arrayHasItems: Rule = (schema) =>
  types(schema).includes("array") && schema.items === undefined && "array schema missing items";

export const itemsIsSchema: Rule = (schema) => Array.isArray(schema.items) && "items must be a schema, and not a list";

export const hasType: Rule = (schema) => !(schema.type || schema.anyOf || schema.$ref) && "type is not defined";

export const requiredIsDefined: Rule = (schema) =>
  schema.required?.some((name) => !Object.hasOwn(schema.properties ?? {}, name)) &&
  "a required property is not defined";

export const refStandsAlone: Rule = (schema) =>
  schema.$ref && Object.keys(schema).some((key) => !key.startsWith("$")) && "$ref cannot have other keywords beside it";

export const parameterNames: Rule = (schema, isRoot) =>
  isRoot &&
  Object.keys(schema.properties ?? {}).some((name) => !/^[\w.-]{1,64}$/.test(name)) &&
  "property keys must match ^[a-zA-Z0-9_.-]{1,64}$";

export const OPENAI = [
  rootIsObject,
  noRootKeyword("oneOf", "anyOf", "allOf", "enum", "not"),
  arrayHasItems,
  itemsIsSchema,
];

/** Moonshot Flavored JSON Schema, which Kimi models take. */
export const MOONSHOT: Rule[] = [
  rootIsObject,
  hasType,
  itemsIsSchema,
  requiredIsDefined,
  refStandsAlone,
  (schema) => schema.anyOf && schema.type && "with anyOf, type belongs in its items",
  (schema) => schema.$ref && !/^#($|\/\$defs\/)/.test(schema.$ref) && "references must start with #/$defs/",
  (schema) => new Set(schema.enum?.map((value) => typeof value)).size > 1 && "enum values must have one type",
];

export function schemaObjection(tools: Tool[], rules: Rule[]): string | undefined {
  for (const { name, parameters } of tools) {
    if (!/^[\w-]{1,64}$/.test(name)) return `Invalid tool name '${name}'.`;
    for (const [path, schema] of schemasIn(parameters, "")) {
      const fault = rules.map((rule) => rule(typeof schema === "object" ? schema : {}, path === "")).find(Boolean);
      if (fault) return `Invalid schema for function '${name}' at '${path}': ${fault}.`;
    }
  }
}

function* schemasIn(schema: Schema, path: string): Generator<[string, Schema]> {
  yield [path, schema];
  for (const keyword of ["properties", "$defs", "definitions", "anyOf", "oneOf", "allOf", "prefixItems"]) {
    for (const [key, inner] of Object.entries(schema[keyword] ?? {}))
      yield* schemasIn(inner, `${path}/${keyword}/${key}`);
  }
  for (const keyword of ["items", "additionalProperties"]) {
    if (typeof schema[keyword] === "object") yield* schemasIn(schema[keyword], `${path}/${keyword}`);
  }
}

/** Every API refuses a tool call with no result, and a result with no call. */
export function pairingObjection({ calls, results }: Conversation): string | undefined {
  const unpaired = calls.find((id) => !results.includes(id)) ?? results.find((id) => !calls.includes(id));
  return unpaired && `The tool call '${unpaired}' must appear with its result.`;
}
