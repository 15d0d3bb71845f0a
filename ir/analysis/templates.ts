import { parseTemplate, type TemplatePart } from "../../grammar/template.ts";
import { locator, memberOf, type Node, type StringNode } from "../../grammar/tree.ts";
import { RESERVED_ROOTS } from "../../grammar/vocabulary.ts";
import type { Json } from "../common/json.ts";
import { fix, insert } from "../diagnostics/reporter.ts";
import type { Reference, Template, Value } from "../plan/plan.ts";
import { listOf, objectOf, STRING, type Type, typeOfValues, UNKNOWN, union } from "../types/type.ts";
import type { ReferencePosition, Scope, Use } from "./model.ts";
import { type Purpose, useReference } from "./references.ts";

const WANTED = {
  over: "a list, or exactly one reference to a list",
  args: "an object, or exactly one reference to an object",
};

/** Lowers the strings of one workflow, and keeps every reference that it meets. */
export class Templates {
  readonly uses: Use[] = [];
  readonly #scope: Scope;
  readonly #types = new Map<Reference, Type>();
  readonly #isPhase = (name: string) => this.#scope.phases.has(name);

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  text(node: StringNode | undefined, position: ReferencePosition): Template {
    return node ? this.#lower(this.#parse(node), node, position, "value") : [];
  }

  /** A string, or a list of lines. */
  lines(node: Node | undefined, position: ReferencePosition): Template {
    if (node?.kind !== "array") return this.text(node?.kind === "string" ? node : undefined, position);
    const joined: Template = [];
    for (const [index, line] of node.elements.entries()) {
      const raw = memberOf(line, "raw");
      const parts = line.kind === "string" ? this.text(line, position) : [raw?.kind === "string" ? raw.value : ""];
      for (const part of index > 0 ? ["\n", ...parts] : parts) append(joined, part);
    }
    return joined;
  }

  /** A string that must be exactly one reference. */
  reference(node: StringNode, position: ReferencePosition, purpose: Purpose): Reference | undefined {
    const parts = this.#parse(node);
    const [only] = this.#lower(parts, node, position, parts.length === 1 ? purpose : "value");
    if (parts.length === 1 && typeof only === "object") return only;
    if (parts.every((part) => typeof part === "string" || (!part.foreignSyntax && !part.reference.fault))) {
      this.#reportNoReference(node, parts, position);
    }
    return undefined;
  }

  value(node: Node, position: ReferencePosition): Value {
    if (node.kind === "scalar") return { kind: "constant", value: node.value };
    if (node.kind === "array") {
      const elements = node.elements.map((element) => this.value(element, position));
      const constants = constantsOf(elements);
      return constants ? { kind: "constant", value: constants } : { kind: "list", elements };
    }
    if (node.kind === "object") {
      const members = node.members.map(({ key, value }): [string, Value] => [
        key.value,
        this.value(value ?? key, position),
      ]);
      const constants = constantsOf(members.map(([, member]) => member));
      if (!constants) return { kind: "object", members };
      return { kind: "constant", value: Object.fromEntries(members.map(([key], at) => [key, constants[at] ?? null])) };
    }
    const template = this.text(node, position);
    const [only = ""] = template;
    if (template.length > 1) return { kind: "text", template };
    return typeof only === "string" ? { kind: "constant", value: only } : { kind: "reference", reference: only };
  }

  typeOf(value: Value): Type {
    switch (value.kind) {
      case "constant":
        return typeOfValues([value.value]);
      case "reference":
        return this.#types.get(value.reference) ?? UNKNOWN;
      case "text":
        return STRING;
      case "list":
        return listOf(
          union(value.elements.map((element) => this.typeOf(element))),
          value.elements.length,
          value.elements.length,
        );
      case "object":
        return objectOf(value.members.map(([key, member]) => [key, this.typeOf(member)]));
    }
  }

  #parse(node: StringNode): TemplatePart[] {
    if (!node.value.includes("{")) return node.value ? [node.value] : [];
    return parseTemplate(node.value, this.#isPhase, locator(this.#scope.reporter.text, node));
  }

  #lower(parts: TemplatePart[], node: StringNode, position: ReferencePosition, purpose: Purpose): Template {
    return parts.map((part) => {
      if (typeof part === "string") return part;
      const use = useReference(part, node, position, purpose, this.#scope);
      this.uses.push(use);
      if (parts.length === 1) this.#types.set(use.lowered, use.type);
      return use.lowered;
    });
  }

  #reportNoReference(node: StringNode, parts: TemplatePart[], { key }: ReferencePosition): void {
    const { reporter } = this.#scope;
    const root = /^[\w-]+(?=\.)/.exec(node.value)?.[0] ?? "";
    const unbraced = !node.value.includes("{") && (RESERVED_ROOTS.includes(root) || this.#isPhase(root));
    const compared = parts.length > 1 && /\}\s*[=!<>]/.test(node.value);
    const message = `\`${key}\` must be ${key === "over" || key === "args" ? WANTED[key] : "exactly one reference"}`;
    const help = compared
      ? "a test goes inside the braces, as in `{count.result > 0}`"
      : "write nothing outside the braces";
    reporter.report("expected-reference", node, message, {
      help: parts.length > 1 ? help : "a reference is written in braces, as in `{find.results}`",
      fixes: unbraced ? [fix("Add the braces", insert(node.start + 1, "{"), insert(node.end - 1, "}"))] : [],
    });
    if (parts.length <= 1) reporter.incomplete = true;
  }
}

function append(template: Template, part: Template[number]): void {
  const last = template.at(-1);
  if (typeof part === "string" && typeof last === "string") template[template.length - 1] = last + part;
  else if (part !== "") template.push(part);
}

function constantsOf(values: Value[]): Json[] | undefined {
  return values.every((value) => value.kind === "constant") ? values.map(({ value }) => value) : undefined;
}
