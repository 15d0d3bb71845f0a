import { TextDocument } from "vscode-languageserver-textdocument";
import type { Span } from "../../ir/diagnostics/diagnostic.ts";

/** Counted from 1. Columns are UTF-16 code units, as editors and SARIF count them, and the end is exclusive. */
export interface Range {
  file: string;
  line: number;
  column: number;
  endLine: number;
  endColumn: number;
}

/** A workflow's text and its prompt files. They share one range of offsets, in which each file begins at its `start`. */
export interface Texts {
  file: string;
  text: string;
  files?: TextAt[];
}

export interface TextAt {
  file: string;
  text: string;
  start: number;
}

/** The text that holds an offset. */
export function textAt({ file, text, files }: Texts, offset: number): TextAt {
  return files?.findLast(({ start }) => start <= offset) ?? { file, text, start: 0 };
}

/** Turns offsets into files, lines and columns. A byte-order mark is not part of a first line. */
export class Lines {
  readonly #texts: Texts;
  readonly #documents = new Map<string, TextDocument>();

  constructor(texts: Texts) {
    this.#texts = texts;
  }

  range(span: Span): Range {
    const { file, text, start } = textAt(this.#texts, span.start);
    const skipped = text.startsWith("\uFEFF") ? 1 : 0;
    const document = this.#documents.get(file) ?? TextDocument.create("", "", 0, text.slice(skipped));
    this.#documents.set(file, document);
    const from = document.positionAt(span.start - start - skipped);
    const to = document.positionAt(span.end - start - skipped);
    return { file, line: from.line + 1, column: from.character + 1, endLine: to.line + 1, endColumn: to.character + 1 };
  }

  /** The first line of a range that `range` gave, without its line break. */
  text({ file, line }: Range): string {
    const at = (character: number) => ({ line: line - 1, character });
    return this.#documents.get(file)?.getText({ start: at(0), end: at(Number.MAX_SAFE_INTEGER) }) ?? "";
  }
}
