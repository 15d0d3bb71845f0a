// Splits a reference into its words, each with its role and type.
import type { FilterSyntax, SegmentSyntax, SelectorSyntax, TestSyntax } from "../../../grammar/reference.ts";
import type { Span } from "../../../grammar/tree.ts";
import { type Analysis, fieldsAt, type PhaseSymbol, type Type, type Use } from "../../../ir/analyse.ts";

/** One word of a reference. `type` is that of the value after it, and `before` that of the value that it acts on. */
export type Part = { span: Span; type?: Type | undefined; before?: Type | undefined } & (
  | { role: "args" | "item" | "root" | "variable" | "index" | "operator" }
  | { role: "literal" }
  | { role: "parameter" | "field"; name: string }
  | { role: "phase"; phase: PhaseSymbol }
  | { role: "phase-field"; phase: PhaseSymbol; name: string }
  | { role: "filter"; filter: FilterSyntax }
);

/** In the order of the text. */
export function partsOf(use: Use, { typeAt }: Analysis): Part[] {
  const parts: Part[] = [];
  const addSegments = (segments: SegmentSyntax[], start: Type | undefined) => {
    let before = start;
    for (const span of segments) {
      const role =
        typeof span.key === "string" ? { role: "field" as const, name: span.key } : { role: "index" as const };
      parts.push({ ...role, span, before, type: typeAt(span) });
      before = typeAt(span);
    }
    return before;
  };
  const addSelector = (selector: SelectorSyntax, comparedWith?: Type) => {
    const head = headOf(selector, use, typeAt);
    parts.push(...head.map((part, index) => (index === 0 ? { ...part, before: comparedWith } : part)));
    return addSegments(selector.segments.slice(head.length - 1), head.at(-1)?.type);
  };
  const addTest = (test: TestSyntax | undefined, before: Type | undefined) => {
    if (!test) return;
    parts.push({ role: "operator", span: test, before });
    for (const span of test.literals) parts.push({ role: "literal", span, before });
    if (test.selector) addSelector(test.selector, before);
  };

  addTest(use.syntax.test, addSelector(use.syntax.selector));
  for (const filter of use.syntax.filters) {
    parts.push({ role: "filter", span: filter, filter, type: typeAt(filter) });
    addTest(filter.test, addSegments(filter.path, typeAt(filter.path)));
    for (const span of filter.literals ?? []) parts.push({ role: "literal", span, before: parts.at(-1)?.type });
    if (filter.selector) addSelector(filter.selector);
    addTest(filter.resultTest, typeAt(filter));
  }
  return parts;
}

/** The root and, for `args` or a phase, the name after it. */
function headOf(selector: SelectorSyntax, use: Use, typeAt: Analysis["typeAt"]): Part[] {
  const { root } = selector;
  const [span] = selector.segments;
  const name = typeof span?.key === "string" ? span.key : undefined;
  if (root.name === "item") return [{ role: "item", span: root, type: typeAt(root) }];
  if (root.name === "args") {
    const args: Part = { role: "args", span: root, type: typeAt(root) };
    return span && name !== undefined ? [args, { role: "parameter", span, name, type: typeAt(span) }] : [args];
  }
  // The analysis resolves a misspelt name to the likely phase, which must not count as a mention of it.
  const read = use.reads.find((each) => each.selector === selector);
  if (read?.root === "variable") return [{ role: "variable", span: root, type: typeAt(root) }];
  const phase = read?.of ?? read?.root ?? enclosing(use.phase, root.name);
  if (typeof phase !== "object" || phase.id !== root.name) return [{ role: "root", span: root }];
  const head: Part = { role: "phase", span: root, phase };
  if (!span || name === undefined) return [head];
  return [head, { role: "phase-field", span, phase, name, type: fieldsAt(phase, use).get(name) }];
}

/** A phase that is read from inside its own step is resolved only when its field exists. */
function enclosing(phase: PhaseSymbol | undefined, id: string): PhaseSymbol | undefined {
  return phase && (phase.id === id ? phase : enclosing(phase.parent, id));
}

export function useAt({ workflow }: Analysis, offset: number): Use | undefined {
  return workflow?.uses.find(({ syntax }) => syntax.start <= offset && offset < syntax.end);
}
