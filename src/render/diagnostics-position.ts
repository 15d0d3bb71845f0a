import type { Span } from "../../ir/diagnostics/diagnostic.ts";

/** Counted from 1. Columns are UTF-16 code units, as editors and SARIF count them, and the end is exclusive. */
export interface Range {
  line: number;
  column: number;
  endLine: number;
  endColumn: number;
}

/** A text's lines. A byte-order mark is no part of the first. */
export class Lines {
  readonly #text: string;
  readonly #starts: number[];

  constructor(text: string) {
    this.#text = text;
    this.#starts = [text.startsWith("\uFEFF") ? 1 : 0];
    for (const match of text.matchAll(/\r\n?|\n/g)) this.#starts.push(match.index + match[0].length);
  }

  get isEmpty(): boolean {
    return this.#text === "";
  }

  range({ start, end }: Span): Range {
    const [line, column] = this.#position(start);
    const [endLine, endColumn] = this.#position(end);
    return { line, column, endLine, endColumn };
  }

  /** Without its line break. */
  text(line: number): string {
    const text = this.#text.slice(this.#starts[line - 1], this.#starts[line]);
    return text.slice(0, text.endsWith("\r\n") ? -2 : text.endsWith("\n") || text.endsWith("\r") ? -1 : undefined);
  }

  #position(offset: number): [line: number, column: number] {
    let low = 0;
    let high = this.#starts.length - 1;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if ((this.#starts[middle] ?? 0) <= offset) low = middle;
      else high = middle - 1;
    }
    return [low + 1, Math.max(0, offset - (this.#starts[low] ?? 0)) + 1];
  }
}
