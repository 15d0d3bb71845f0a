import type { CompletionItemKind } from "vscode-languageserver";
import type { Span } from "../../../grammar/tree.ts";
import type { Edit } from "../../../ir/diagnostics/diagnostic.ts";

/** Something that may be written at the cursor. */
export interface Offer {
  label: string;
  kind: CompletionItemKind;
  detail?: string | undefined;
  /** Markdown. */
  about?: string | undefined;
}

/** An offer with the edit that makes it. */
export interface Completion extends Offer {
  span: Span;
  text: string;
  isSnippet?: boolean;
  also?: Edit | undefined;
}

export function inSnippet(text: string): string {
  return text.replace(/[$\\]/g, "\\$&");
}

/** For an editor without snippets: one line, with each stop's default. */
export function withoutStops(snippet: string): string {
  const stop = /\\(.)|\$\d|\$\{\d:([^}]*)\}|\$\{\d\|([^,|]*)[^}]*\}/g;
  return snippet.replace(stop, "$1$2$3").replace(/\n\t*/g, " ");
}
