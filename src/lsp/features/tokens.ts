import { type SemanticTokens, SemanticTokensBuilder, type SemanticTokensLegend } from "vscode-languageserver";
import type { Span } from "../../../grammar/tree.ts";
import type { Analysis, Use } from "../../../ir/analyse.ts";
import { type Part, partsOf } from "../documents/parts.ts";
import { isIn, type View, withoutQuotes } from "../documents/snapshot.ts";

const TYPES = ["namespace", "type", "parameter", "variable", "property", "function", "enumMember", "keyword"] as const;
type Token = [Span, (typeof TYPES)[number]];

export const LEGEND: SemanticTokensLegend = { tokenTypes: [...TYPES], tokenModifiers: [] };

const BY_ROLE: Record<Part["role"], Token[1]> = {
  phase: "namespace",
  root: "variable",
  args: "variable",
  item: "variable",
  variable: "variable",
  parameter: "parameter",
  "phase-field": "property",
  field: "property",
  filter: "function",
  literal: "enumMember",
  index: "keyword",
  operator: "keyword",
};

/** Colours exactly the braces that the compiler reads as references, which no pattern could. */
export function semanticTokens(view: View): SemanticTokens {
  const { analysis, declared } = view.snapshot;
  const names = declared.flatMap(({ kind, declaration, mentions }): Token[] => {
    const type = kind === "schema" ? "type" : BY_ROLE[kind];
    const spans = [...(declaration ? [withoutQuotes(declaration)] : []), ...(kind === "schema" ? mentions : [])];
    return spans.map((span) => [span, type]);
  });
  // A prompt file that several phases use has each of its references several times.
  const uses = new Map(analysis.workflow?.uses.map((use) => [use.syntax.start, use]));
  const tokens = [...names, ...[...uses.values()].flatMap((use) => tokensOf(use, analysis))].filter(([span]) =>
    isIn(view, span),
  );
  const builder = new SemanticTokensBuilder();
  for (const [{ start, end }, type] of tokens.sort(([a], [b]) => a.start - b.start)) {
    const { line, character } = view.document.positionAt(start - view.start);
    if (end > start) builder.push(line, character, end - start, TYPES.indexOf(type), 0);
  }
  return { data: builder.build().data };
}

/** Braces, dots and bars fill the gaps, so that a reference stands out from its string as a whole. */
function tokensOf(use: Use, analysis: Analysis): Token[] {
  const { start, end, fault } = use.syntax;
  const tokens: Token[] = [];
  let reached = start;
  for (const { span, role } of partsOf(use, analysis)) {
    tokens.push([{ start: reached, end: span.start }, "keyword"], [span, BY_ROLE[role]]);
    reached = span.end;
  }
  return [...tokens, [{ start: reached, end: fault ? fault.after : end }, "keyword"]];
}
