import type { ReferenceSyntax, SegmentSyntax } from "./reference.ts";
import type { Locator } from "./tree.ts";
import { NAME_PATTERN } from "./vocabulary.ts";

export interface Parsed {
  reference: ReferenceSyntax;
  /** The index in the text at which to go on. */
  next: number;
}

const PLAIN = new RegExp(String.raw`${NAME_PATTERN}(?:\.${NAME_PATTERN}|\[\]){0,64}\}`, "y");

/** Most references are only names and `[]`. Reading those here spares many a process the cost of building the parser. */
export function parsePlainReference(text: string, open: number, locate: Locator): Parsed | undefined {
  PLAIN.lastIndex = open + 1;
  if (!PLAIN.test(text)) return undefined;
  const next = PLAIN.lastIndex;
  const endOfName = (from: number) => {
    let end = from;
    while (text[end] !== "." && text[end] !== "[" && text[end] !== "}") end++;
    return end;
  };
  let at = endOfName(open + 1);
  const root = { name: text.slice(open + 1, at), start: locate(open + 1), end: locate(at) };
  const segments: SegmentSyntax[] = [];
  while (at < next - 1) {
    const each = text[at] === "[";
    const start = each ? at : at + 1;
    at = each ? at + 2 : endOfName(start);
    segments.push({ key: each ? null : text.slice(start, at), start: locate(start), end: locate(at) });
  }
  const selector = { root, segments };
  return {
    reference: { start: locate(open), end: locate(next), selector, test: undefined, filters: [], fault: undefined },
    next,
  };
}
