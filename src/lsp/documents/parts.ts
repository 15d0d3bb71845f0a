// Splits a reference into its words, each with its role and type.
import type { FilterSyntax, SegmentSyntax, SelectorSyntax, TestSyntax } from "../../../grammar/reference.ts";
import type { Span } from "../../../grammar/tree.ts";
import { type Analysis, type PhaseSymbol, phaseField, type Type, type Use } from "../../../ir/analyse.ts";

/** One word of a reference. `type` is that of the value after it, and `before` that of the value that it acts on. */
export type Part = { span: Span; type?: Type | undefined; before?: Type | undefined } & (
  | { role: "args" | "item" | "root" | "field" | "index" | "operator" }
  | { role: "literal"; test: TestSyntax }
  | { role: "parameter"; name: string }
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
      parts.push({ role: typeof span.key === "string" ? "field" : "index", span, before, type: typeAt(span) });
      before = typeAt(span);
    }
    return before;
  };
  const addSelector = (selector: SelectorSyntax) => {
    const head = headOf(selector, use, typeAt);
    parts.push(...head);
    return addSegments(selector.segments.slice(head.length - 1), head.at(-1)?.type);
  };
  const addTest = (test: TestSyntax | undefined, before: Type | undefined) => {
    if (!test) return;
    parts.push({ role: "operator", span: test, before });
    for (const span of test.literals) parts.push({ role: "literal", span, test, before });
  };

  addTest(use.syntax.test, addSelector(use.syntax.selector));
  for (const filter of use.syntax.filters) {
    parts.push({ role: "filter", span: filter, filter, type: typeAt(filter) });
    addTest(filter.test, addSegments(filter.path, typeAt(filter.path)));
    if (filter.selector) addSelector(filter.selector);
  }
  return parts;
}

/** The root and, for `args` or a phase, the name after it. */
function headOf(selector: SelectorSyntax, { reads }: Use, typeAt: Analysis["typeAt"]): Part[] {
  const { root } = selector;
  const [span] = selector.segments;
  const name = typeof span?.key === "string" ? span.key : undefined;
  if (root.name === "item") return [{ role: "item", span: root, type: typeAt(root) }];
  if (root.name === "args") {
    const args: Part = { role: "args", span: root, type: typeAt(root) };
    return span && name !== undefined ? [args, { role: "parameter", span, name, type: typeAt(span) }] : [args];
  }
  // The analysis resolves a misspelt name to the likely phase, which must not count as a mention of it.
  const phase = reads.find((read) => read.selector === selector)?.root;
  if (typeof phase !== "object" || phase.id !== root.name) return [{ role: "root", span: root }];
  const head: Part = { role: "phase", span: root, phase };
  if (!span || name === undefined) return [head];
  return [head, { role: "phase-field", span, phase, name, type: phaseField(phase, name) }];
}

export function useAt({ workflow }: Analysis, offset: number): Use | undefined {
  return workflow?.uses.find(({ syntax }) => syntax.start <= offset && offset < syntax.end);
}
