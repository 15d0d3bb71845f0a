// Checks the keywords of an author's JSON Schema.

import { type Member, memberOf, type Node, type ObjectNode, type StringNode, stringsOf } from "../../grammar/tree.ts";
import { listed } from "../common/suggest.ts";
import { didYouMeanString, fix, type Reporter, replace } from "../diagnostics/reporter.ts";
import { portablePattern } from "../evaluation/patterns.ts";
import { IN_PLACE, KEYWORDS, TYPE_NAMES } from "./keywords.ts";

export interface SchemaRef {
  node: StringNode;
  /** The schema that holds it. */
  owner: ObjectNode;
  /** What `#` means there. */
  base: Node;
}

const TYPE_SYNONYMS = new Map(
  Object.entries({ str: "string", text: "string", int: "integer", float: "number", bool: "boolean", list: "array" }),
);

/** Reports what is wrong with the keywords of a schema, which the validator would pass over, and finds its `$ref`s. */
export function inspectSchema(root: Node, reporter: Reporter): SchemaRef[] {
  const refs: SchemaRef[] = [];
  const visit = (node: Node, outer: Node, isBranch: boolean): void => {
    if (node.kind === "object") visitKeywords(node, startsResource(node) ? node : outer);
    else if (node.kind !== "scalar" || typeof node.value !== "boolean") reportNoSchema(node, reporter);
    if (node.kind === "object" && !isBranch) checkRequired(node, reporter);
  };
  const visitKeywords = (owner: ObjectNode, base: Node): void => {
    for (const { key, value } of owner.members) {
      if (!value || !accepted(key, value, owner, reporter)) continue;
      if (key.value === "$ref" && value.kind === "string") refs.push({ node: value, owner, base });
      for (const inner of KEYWORDS.get(key.value)?.inner?.(value) ?? []) visit(inner, base, IN_PLACE.has(key.value));
    }
  };
  visit(root, root, false);
  return refs;
}

function startsResource(schema: ObjectNode): boolean {
  const id = memberOf(schema, "$id");
  return id?.kind === "string" && !id.value.startsWith("#");
}

function reportNoSchema(node: Node, reporter: Reporter): void {
  const isType = node.kind === "string" && TYPE_NAMES.includes(node.value);
  const meant = `{ "type": ${isType ? reporter.source(node) : '"string"'} }`;
  reporter.report("invalid-schema", node, "a schema must be an object", {
    help: isType ? `write \`${meant}\`` : `such as \`${meant}\`, or \`{ "$ref": "#/schemas/NAME" }\` for a named one`,
    fixes: isType ? [fix(`Change to \`${meant}\``, replace(node, meant))] : [],
  });
}

function accepted(key: StringNode, value: Node, schema: ObjectNode, reporter: Reporter): boolean {
  const keyword = KEYWORDS.get(key.value);
  if (!keyword) {
    checkUnknownKeyword(key, value, schema, reporter);
    return false;
  }
  if (!keyword.accepts(value)) {
    reporter.report("invalid-schema", value, `\`${key.value}\` must be ${keyword.wanted}`);
    return false;
  }
  if (key.value === "type") checkTypeNames(value.kind === "string" ? [value] : stringsOf(value), reporter);
  if (key.value === "pattern" && value.kind === "string") checkPattern(value, reporter);
  if (key.value === "patternProperties" && value.kind === "object") {
    for (const member of value.members) checkPattern(member.key, reporter);
  }
  return true;
}

function checkUnknownKeyword(key: StringNode, value: Node, schema: ObjectNode, reporter: Reporter): void {
  if (key.value.startsWith("x-") || schema.members.find((member) => isUnknown(member))?.key !== key) return;
  const meant = reporter.nearest(key.value, KEYWORDS.keys());
  const message = `\`${key.value}\` is no keyword of JSON Schema, so it has no effect`;
  const type = value.kind === "string" ? value : memberOf(value, "type");
  const isField = type?.kind === "string" && TYPE_NAMES.includes(type.value);
  const fieldHelp = `a field goes under \`"properties"\`, beside \`"type": "object"\``;
  const advice = meant && !isField ? didYouMeanString(meant, key) : { help: isField ? fieldHelp : undefined };
  reporter.report("unknown-keyword", key, message, advice);
}

function isUnknown({ key }: Member): boolean {
  return !KEYWORDS.has(key.value) && !key.value.startsWith("x-");
}

function checkTypeNames(names: StringNode[], reporter: Reporter): void {
  for (const name of names.filter(({ value }) => !TYPE_NAMES.includes(value))) {
    const meant = TYPE_SYNONYMS.get(name.value) ?? reporter.nearest(name.value, TYPE_NAMES);
    const advice = meant ? didYouMeanString(meant, name) : { help: `the types are ${listed(TYPE_NAMES)}` };
    reporter.report("invalid-schema", name, `\`${name.value}\` is no type of JSON Schema`, advice);
  }
}

function checkPattern(pattern: StringNode, reporter: Reporter): void {
  try {
    const source = portablePattern(pattern.value);
    new RegExp(source, /\\[pPu]\{/.test(source) ? "u" : "");
  } catch (error) {
    const reason = String(error).split(": ").at(-1)?.toLowerCase();
    reporter.report("invalid-schema", pattern, `this is no regular expression: ${reason}`, {
      help: "patterns are JavaScript's regular expressions, without the slashes",
    });
  }
}

/** Keywords through which an object may get properties that it does not list. */
const WIDENING = ["$ref", "patternProperties", "unevaluatedProperties", ...IN_PLACE];

function checkRequired(schema: ObjectNode, reporter: Reporter): void {
  const properties = memberOf(schema, "properties");
  if (properties?.kind !== "object" || schema.members.some(({ key }) => WIDENING.includes(key.value))) return;
  const more = memberOf(schema, "additionalProperties");
  if (more && (more.kind !== "scalar" || more.value !== false)) return;
  const declared = new Set(properties.members.map(({ key }) => key.value));
  for (const name of stringsOf(memberOf(schema, "required")).filter(({ value }) => !declared.has(value))) {
    const advice = reporter.suggest(name, declared, "describe it under `properties`, or remove it here");
    reporter.report(
      "undeclared-required",
      name,
      `\`${name.value}\` is required but is not among the properties`,
      advice,
    );
  }
}
