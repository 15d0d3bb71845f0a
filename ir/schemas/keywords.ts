import type { Node, ObjectNode } from "../../grammar/tree.ts";

/** What a keyword of JSON Schema takes. */
export interface Keyword {
  wanted: string;
  accepts(node: Node): boolean;
  /** The schemas inside its value. */
  inner?(node: Node): Node[];
}

const values = (node: Node) => (node.kind === "object" ? node.members.flatMap(({ value }) => value ?? []) : []);
const elements = (node: Node) => (node.kind === "array" ? node.elements : []);
const isNumber = (node: Node, test: (value: number) => boolean = () => true) =>
  node.kind === "scalar" && typeof node.value === "number" && test(node.value);
const isNames = (node: Node) => node.kind === "array" && node.elements.every(({ kind }) => kind === "string");
const isFilledList = (node: Node) => elements(node).length > 0;

const each = (names: string, keyword: Keyword) => names.split(" ").map((name) => [name, keyword] as const);

export const KEYWORDS: ReadonlyMap<string, Keyword> = new Map([
  ...each("type", {
    wanted: "the name of a type, or a list of them",
    accepts: (node) => node.kind === "string" || (isNames(node) && isFilledList(node)),
  }),
  ...each("properties patternProperties dependentSchemas $defs definitions", {
    wanted: "an object with a schema for each name",
    accepts: ({ kind }) => kind === "object",
    inner: values,
  }),
  ...each("required", { wanted: "a list of property names, beside `properties`", accepts: isNames }),
  ...each("items", {
    wanted: "a schema",
    accepts: () => true,
    inner: (node) => (node.kind === "array" ? node.elements : [node]),
  }),
  ...each(
    "additionalProperties unevaluatedProperties propertyNames additionalItems unevaluatedItems contains not if then else",
    { wanted: "a schema", accepts: () => true, inner: (node) => [node] },
  ),
  ...each("allOf anyOf oneOf prefixItems", { wanted: "a list of schemas", accepts: isFilledList, inner: elements }),
  ...each("dependencies", {
    wanted: "an object",
    accepts: ({ kind }) => kind === "object",
    inner: (node) => values(node).filter((value) => !isNames(value)),
  }),
  ...each("dependentRequired", {
    wanted: "an object with a list of names for each name",
    accepts: (node) => node.kind === "object" && values(node).every(isNames),
  }),
  ...each("enum", { wanted: "a list of one or more values", accepts: isFilledList }),
  ...each("minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties", {
    wanted: "a whole number, 0 or more",
    accepts: (node) => isNumber(node, (value) => Number.isInteger(value) && value >= 0),
  }),
  ...each("minimum maximum exclusiveMinimum exclusiveMaximum", { wanted: "a number", accepts: isNumber }),
  ...each("multipleOf", { wanted: "a number above 0", accepts: (node) => isNumber(node, (value) => value > 0) }),
  ...each("uniqueItems deprecated readOnly writeOnly", {
    wanted: "true or false",
    accepts: (node) => node.kind === "scalar" && typeof node.value === "boolean",
  }),
  ...each("$ref $dynamicRef $id $schema $anchor $dynamicAnchor $comment title description pattern format", {
    wanted: "a string",
    accepts: ({ kind }) => kind === "string",
  }),
  ...each("const default examples example contentEncoding contentMediaType contentSchema $vocabulary", {
    wanted: "any value",
    accepts: () => true,
  }),
]);

export const TYPE_NAMES = ["string", "number", "integer", "boolean", "array", "object", "null"];

/** These apply their schemas to the value itself, and not to a part of it. */
export const IN_PLACE: ReadonlySet<string> = new Set(
  "allOf anyOf oneOf not if then else dependentSchemas dependencies".split(" "),
);

export function innerSchemas(schema: ObjectNode, keywords: ReadonlySet<string>): Node[] {
  return schema.members.flatMap(({ key, value }) =>
    value && keywords.has(key.value) ? (KEYWORDS.get(key.value)?.inner?.(value) ?? []) : [],
  );
}
