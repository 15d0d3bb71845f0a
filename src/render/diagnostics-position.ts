import { TextDocument } from "vscode-languageserver-textdocument";
import type { Span } from "../../ir/diagnostics/diagnostic.ts";

/** Counted from 1. Columns are UTF-16 code units, as editors and SARIF count them, and the end is exclusive. */
export interface Range {
  line: number;
  column: number;
  endLine: number;
  endColumn: number;
}

/** A text's lines. A byte-order mark is not part of the first. */
export class Lines {
  readonly isEmpty: boolean;
  readonly #document: TextDocument;
  readonly #skipped: number;

  constructor(text: string) {
    this.isEmpty = text === "";
    this.#skipped = text.startsWith("\uFEFF") ? 1 : 0;
    this.#document = TextDocument.create("", "", 0, text.slice(this.#skipped));
  }

  range(span: Span): Range {
    const start = this.#document.positionAt(span.start - this.#skipped);
    const end = this.#document.positionAt(span.end - this.#skipped);
    return { line: start.line + 1, column: start.character + 1, endLine: end.line + 1, endColumn: end.character + 1 };
  }

  /** Without its line break. */
  text(line: number): string {
    const at = (character: number) => ({ line: line - 1, character });
    return this.#document.getText({ start: at(0), end: at(Number.MAX_SAFE_INTEGER) });
  }
}
