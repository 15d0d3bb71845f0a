import { parseReference } from "../../grammar/parser.ts";
import { TEXT_LINES } from "../../grammar/schema.ts";
import { type Placeholder, parseTemplate, type TemplatePart } from "../../grammar/template.ts";
import { locator, type Node, type ObjectNode, type Span, type StringNode } from "../../grammar/tree.ts";
import { RESERVED_ROOTS } from "../../grammar/vocabulary.ts";
import type { Json } from "../common/json.ts";
import { didYouMeanString, fix, replace } from "../diagnostics/reporter.ts";
import type { Reference, Template, Text, Value } from "../plan/plan.ts";
import { listOf, objectOf, STRING, type Type, typeOfValues, UNKNOWN, union, withoutNull } from "../types/type.ts";
import { conform } from "./conform.ts";
import { type LineContext, lowerLines } from "./lines.ts";
import type { ReferencePosition, Scope, Use } from "./model.ts";
import type { PromptFiles } from "./prompt-files.ts";
import { type Purpose, trialScope, useReference } from "./references.ts";
import { rewritten } from "./rewrites.ts";

const WANTED: Record<string, string> = {
  over: "a list, or exactly one reference to a list",
  each: "exactly one reference to a list",
  args: "an object, or exactly one reference to an object",
  apply: "exactly one reference to a patch, or to a list of them",
  max: "a number, or exactly one reference to a parameter",
  model: "a model, or exactly one reference",
  role: "a role, or exactly one reference",
  thinkingLevel: "a level, or exactly one reference",
};

/** Lowers the strings of one workflow, and keeps every reference that it meets. */
export class Templates implements LineContext {
  readonly uses: Use[] = [];
  readonly doubtful: Placeholder[] = [];
  readonly inScripts: Placeholder[] = [];
  readonly scope: Scope;
  readonly files: PromptFiles;
  readonly #types = new Map<Reference, Type>();

  /** The strings that a trial has parsed, for the passes after it. */
  #parsed = new Map<StringNode, { parts: TemplatePart[]; doubtful: Placeholder[] }>();

  constructor(scope: Scope, files: PromptFiles) {
    this.scope = scope;
    this.files = files;
  }

  /** For typing the same strings without reporting or recording anything. */
  trial(): Templates {
    const tried = new Templates(trialScope(this.scope), this.files);
    tried.#parsed = this.#parsed;
    return tried;
  }

  text(node: StringNode | undefined, position: ReferencePosition): Template {
    return node ? this.#lower(this.#parse(node, position), node, position, "value") : [];
  }

  /** A string, or a list of lines. */
  lines(node: Node | undefined, position: ReferencePosition): Text {
    if (node?.kind === "array") return lowerLines(node, position, this);
    return this.text(node?.kind === "string" ? node : undefined, position);
  }

  /** A string that must be exactly one reference. `key` is what a message calls it. */
  reference(
    node: StringNode,
    position: ReferencePosition,
    purpose: Purpose,
    key: string = position.key,
  ): Reference | undefined {
    const parts = this.#parse(node, position);
    const [only] = this.#lower(parts, node, position, parts.length === 1 ? purpose : "value");
    if (parts.length === 1 && typeof only === "object") return only;
    if (parts.every((part) => typeof part === "string" || (!part.foreignSyntax && !part.reference.fault))) {
      this.#reportNoReference(node, parts, key, this.#correction(node.value, node, position, purpose));
    }
    return undefined;
  }

  /** A script is plain text, unless `alone` and exactly one reference. */
  script(node: StringNode, position: ReferencePosition, alone: boolean): Template {
    const doubtful = this.doubtful.length;
    const parts = this.#parse(node, position);
    this.doubtful.length = doubtful;
    const isKnown = ({ reference: { selector, fault }, foreignSyntax }: Placeholder) =>
      !fault &&
      !foreignSyntax &&
      (RESERVED_ROOTS.includes(selector.root.name) || this.scope.phases.has(selector.root.name));
    const references = parts.filter((part) => typeof part === "object").filter(isKnown);
    if (alone && parts.length === 1 && references.length === 1) return this.#lower(parts, node, position, "string");
    this.inScripts.push(...references);
    this.scope.reporter.incomplete ||= references.length > 0;
    return [node.value];
  }

  /** An object whose keys are all its own, so `$text` too is only a key. */
  members({ members }: ObjectNode, position: ReferencePosition): Value {
    const lowered = members.map(({ key, value }): [string, Value] => [key.value, this.value(value ?? key, position)]);
    const constants = constantsOf(lowered.map(([, member]) => member));
    if (!constants) return { kind: "object", members: lowered };
    return { kind: "constant", value: Object.fromEntries(lowered.map(([key], at) => [key, constants[at] ?? null])) };
  }

  value(node: Node, position: ReferencePosition): Value {
    if (node.kind === "scalar") return { kind: "constant", value: node.value };
    if (node.kind === "array") {
      const elements = node.elements.map((element) => this.value(element, position));
      const constants = constantsOf(elements);
      return constants ? { kind: "constant", value: constants } : { kind: "list", elements };
    }
    if (node.kind === "object") {
      const [first, second] = node.members;
      if (first?.key.value !== "$text" || !(first.value?.kind === "array" || first.value?.kind === "string") || second)
        return this.members(node, position);
      // Whatever the lines hold, their type is text.
      if (this.scope.trial) return { kind: "text", template: [] };
      conform(node, TEXT_LINES, "$text", this.scope.reporter);
      return { kind: "text", template: this.lines(first.value, position) };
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
      case "product": {
        const elements = value.members.map(([key, list]): [string, Type] => [key, this.elementOf(list)]);
        return listOf(objectOf(elements));
      }
    }
  }

  /** The type of the elements that are not null. */
  elementOf(list: Value): Type {
    const [only] = this.typeOf(list).variants;
    return only?.kind === "list" ? withoutNull(only.element) : UNKNOWN;
  }

  #parse(node: StringNode, position: ReferencePosition): TemplatePart[] {
    if (!node.value.includes("{")) return node.value ? [node.value] : [];
    const parsed = this.#parsed.get(node) ?? this.#parseAnew(node, position);
    if (this.scope.trial) this.#parsed.set(node, parsed);
    for (const braces of parsed.doubtful) this.doubtful.push(braces);
    return parsed.parts;
  }

  #parseAnew(node: StringNode, { variables }: ReferencePosition) {
    const { reporter, phases } = this.scope;
    const isRoot = (name: string) => phases.has(name) || Boolean(variables?.some((each) => each.name === name));
    const locate = reporter.fileAt(node.start) ? (index: number) => node.start + index : locator(reporter.text, node);
    const doubtful: Placeholder[] = [];
    return { parts: parseTemplate(node.value, isRoot, locate, (braces) => doubtful.push(braces)), doubtful };
  }

  #lower(parts: TemplatePart[], node: StringNode, position: ReferencePosition, purpose: Purpose): Template {
    return parts.map((part) => {
      if (typeof part === "string") return part;
      const use = useReference(part, node, position, purpose, this.scope);
      this.uses.push(use);
      if (use.syntax.fault?.closed)
        use.correction = this.#correction(this.#decoded(use.syntax), node, position, purpose);
      if (parts.length === 1) this.#types.set(use.lowered, use.type);
      return use.lowered;
    });
  }

  #decoded(span: Span): string {
    const source = this.scope.reporter.source(span);
    return this.scope.reporter.fileAt(span.start) ? source : source.replace(/\\(["\\])/g, "$1");
  }

  /** What was written in another language's way, as a reference that is valid here. */
  #correction(written: string, node: StringNode, position: ReferencePosition, purpose: Purpose): string | undefined {
    const text = this.scope.trial ? undefined : rewritten(written);
    const parsed = text && parseReference(text, 0, () => node.start);
    if (!parsed || parsed.next < text.length) return undefined;
    const use = useReference(parsed, node, position, purpose, trialScope(this.scope));
    return use.valid ? use.lowered.text : undefined;
  }

  #reportNoReference(node: StringNode, parts: TemplatePart[], key: string, correction: string | undefined): void {
    const { reporter } = this.scope;
    const compared = parts.length > 1 && /\}\s*[=!<>]/.test(node.value);
    const message = `\`${key}\` must be ${WANTED[key] ?? "exactly one reference"}`;
    const help = compared
      ? "a test goes inside the braces, as in `{count.result > 0}`"
      : "write nothing outside the braces";
    const number =
      key === "max" && /^[1-9]\d*$/.test(node.value) ? [fix("Remove the quotes", replace(node, node.value))] : [];
    reporter.report("expected-reference", node, message, {
      help:
        parts.length > 1
          ? help
          : `a reference is written in braces, as in \`{${key === "max" ? "args.rounds" : "find.results"}}\``,
      fixes: correction ? didYouMeanString(correction, node).fixes : number,
    });
    if (parts.length <= 1) reporter.incomplete = true;
  }
}

function constantsOf(values: Value[]): Json[] | undefined {
  return values.every((value) => value.kind === "constant") ? values.map(({ value }) => value) : undefined;
}
