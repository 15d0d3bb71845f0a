// Lowers a list of lines: templates, and `raw`, `file`, `each` and `if` lines. Their keys have been checked already.

import { type ArrayNode, memberOf, type Node, type StringNode } from "../../grammar/tree.ts";
import type { Line, Reference, Template, Text, Value } from "../plan/plan.ts";
import { type Type, UNKNOWN } from "../types/type.ts";
import type { ReferencePosition, Scope } from "./model.ts";
import { checkName } from "./phase-ids.ts";
import type { PromptFiles } from "./prompt-files.ts";
import type { Purpose } from "./references.ts";

export interface LineContext {
  scope: Scope;
  files: PromptFiles;
  text(node: StringNode, position: ReferencePosition): Template;
  reference(node: StringNode, position: ReferencePosition, purpose: Purpose, key: string): Reference | undefined;
  elementOf(list: Value): Type;
}

/** Lines of which none is repeated or conditional become one template. */
export function lowerLines(node: ArrayNode, position: ReferencePosition, context: LineContext): Text {
  const { reporter } = context.scope;
  const errors = reporter.errors;
  const lines = linesOf(node, position, context);
  const file = memberOf(node.elements[0], "file");
  const isBlank = (line: Line) => Array.isArray(line) && line.every((part) => typeof part === "string" && !part.trim());
  if (
    file &&
    errors === reporter.errors &&
    (position.key === "prompt" || position.key === "ask") &&
    lines.every(isBlank)
  ) {
    reporter.report("unreadable-file", file, `this file is empty, and \`${position.key}\` must be some text`);
  }
  if (!lines.every((line) => Array.isArray(line))) return [{ lines }];
  const joined: Template = [];
  for (const [index, line] of lines.entries())
    for (const part of index > 0 ? ["\n", ...line] : line) append(joined, part);
  return joined;
}

function linesOf(node: Node | undefined, position: ReferencePosition, context: LineContext): Line[] {
  return node?.kind === "array" ? node.elements.map((line) => lowerLine(line, position, context)) : [];
}

function lowerLine(line: Node, position: ReferencePosition, context: LineContext): Line {
  if (line.kind === "string") return context.text(line, { ...position, inLine: true });
  const [each, condition, file, raw] = ["each", "if", "file", "raw"].map((key) => memberOf(line, key));
  if (each?.kind === "string") return lowerEach(line, each, position, context);
  if (condition?.kind === "string") {
    const reference = context.reference(condition, position, "condition", "if");
    const [lines = [], otherwise = []] = ["lines", "else"].map((key) =>
      linesOf(memberOf(line, key), position, context),
    );
    return reference ? { if: reference, lines, else: otherwise } : [];
  }
  if (file?.kind === "string") return lowerFile(file, raw?.kind === "scalar" && raw.value === true, position, context);
  if (raw?.kind !== "string") context.scope.reporter.incomplete = true;
  return raw?.kind === "string" && raw.value ? [raw.value] : [];
}

function lowerEach(line: Node, list: StringNode, position: ReferencePosition, context: LineContext): Line {
  const { phases, reporter } = context.scope;
  const each = context.reference(list, position, "list", "each");
  const declaration = memberOf(line, "as");
  // Without a name, each use of the element would be one more error.
  if (declaration?.kind !== "string") reporter.incomplete = true;
  if (declaration?.kind !== "string") return [];
  const name = declaration.value;
  const outer = position.variables ?? [];
  checkName(
    declaration,
    "the name of an element",
    (outer.find((other) => other.name === name) ?? phases.get(name))?.declaration,
    reporter,
  );
  const type = each ? context.elementOf({ kind: "reference", reference: each }) : UNKNOWN;
  const variable = { name, declaration, mentions: [], type, phase: position.phase };
  context.scope.variables.push(variable);
  const lines = linesOf(memberOf(line, "lines"), { ...position, variables: [...outer, variable] }, context);
  return each ? { each, as: name, lines } : [];
}

/** The file is parsed as it is, so that offsets in it are true. Its last line end is that of the line which it stands for. */
function lowerFile(path: StringNode, raw: boolean, position: ReferencePosition, context: LineContext): Template {
  const file = context.files.read(path);
  if (!file) return [];
  const start = file.start + Number(file.text.startsWith("\uFEFF"));
  const value = file.text.slice(start - file.start).replace(/\r?\n$/, "");
  const parts = raw ? [value] : context.text({ kind: "string", value, start, end: start + value.length }, position);
  return parts.filter(Boolean).map((part) => (typeof part === "string" ? part.replaceAll("\r\n", "\n") : part));
}

function append(template: Template, part: Template[number]): void {
  const last = template.at(-1);
  if (typeof part === "string" && typeof last === "string") template[template.length - 1] = last + part;
  else if (part !== "") template.push(part);
}
