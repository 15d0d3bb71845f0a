import { type SemanticTokens, SemanticTokensBuilder, type SemanticTokensLegend } from "vscode-languageserver";
import type { Span } from "../../../grammar/tree.ts";
import type { Analysis, Use } from "../../../ir/analyse.ts";
import { type Part, partsOf } from "../documents/parts.ts";
import { type Snapshot, withoutQuotes } from "../documents/snapshot.ts";

const TYPES = ["namespace", "type", "parameter", "variable", "property", "function", "enumMember", "keyword"] as const;
type Token = [Span, (typeof TYPES)[number]];

export const LEGEND: SemanticTokensLegend = { tokenTypes: [...TYPES], tokenModifiers: [] };

const BY_ROLE: Record<Part["role"], Token[1]> = {
  phase: "namespace",
  root: "variable",
  args: "variable",
  item: "variable",
  parameter: "parameter",
  "phase-field": "property",
  field: "property",
  filter: "function",
  literal: "enumMember",
  index: "keyword",
  operator: "keyword",
};

/** Colours exactly the braces that the compiler reads as references, which no pattern could. */
export function semanticTokens(snapshot: Snapshot): SemanticTokens {
  const { analysis, declared } = snapshot;
  const names = declared.flatMap(({ kind, declaration, mentions }): Token[] => {
    const type = kind === "schema" ? "type" : BY_ROLE[kind];
    const spans = [...(declaration ? [withoutQuotes(declaration)] : []), ...(kind === "schema" ? mentions : [])];
    return spans.map((span) => [span, type]);
  });
  const tokens = [...names, ...(analysis.workflow?.uses ?? []).flatMap((use) => tokensOf(use, analysis))];
  const builder = new SemanticTokensBuilder();
  for (const [{ start, end }, type] of tokens.sort(([a], [b]) => a.start - b.start)) {
    const { line, character } = snapshot.document.positionAt(start);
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
