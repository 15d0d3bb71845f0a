import { createScanner } from "jsonc-parser";
import type { Span } from "../../../grammar/tree.ts";

/** What is being typed, judged from the tokens alone, since the tree of unfinished text may have lost it. */
export interface Cursor {
  offset: number;
  slot: "key" | "value" | "comment";
  /** The string or word that is being typed, which may be empty. A string that is still open ends at the cursor. */
  token: Span;
  quotes: "none" | "open" | "closed";
  /** Where a comma is missing before it. */
  commaAt: number | undefined;
  /** The first character of the next token. Empty at the end of the text. */
  next: string;
}

interface Token extends Span {
  first: string;
  unclosed: boolean;
}

const PUNCTUATION = "{}[]:,";

/** Absent where nothing can be written. */
export function cursorAt(text: string, offset: number): Cursor | undefined {
  const open: string[] = [];
  const before: Token[] = [];
  let current: Token | undefined;
  for (const token of tokensFrom(text, 0)) {
    if (token.start >= offset) break;
    if (isBeingTyped(token, offset, text)) current = token;
    else if (token.first === "/") continue;
    else before.push(token);
    if (token.first === "{" || token.first === "[") open.push(token.first);
    if (token.first === "}" || token.first === "]") open.pop();
  }
  const quotes = current?.first !== '"' ? "none" : isOpenString(current, text) ? "open" : "closed";
  const token = { start: current?.start ?? offset, end: current && quotes !== "open" ? current.end : offset };
  const role = current?.first === "/" ? COMMENT : roleAfter(before, open.at(-1));
  const next = tokensFrom(text, token.end).find(({ first }) => first !== "/");
  // Directly against another value, nothing new can begin.
  const crowded = role?.commaAt === token.start || (!current && next?.start === offset && !"}],".includes(next.first));
  return role && !crowded ? { offset, token, quotes, next: next?.first ?? "", ...role } : undefined;
}

const COMMENT = { slot: "comment", commaAt: undefined } as const;

function* tokensFrom(text: string, start: number): Generator<Token, undefined> {
  const scanner = createScanner(text, false);
  scanner.setPosition(start);
  for (scanner.scan(); scanner.getTokenOffset() < text.length; scanner.scan()) {
    const first = text.charAt(scanner.getTokenOffset());
    const end = scanner.getPosition();
    const unclosed = first === '"' && !/^"(?:[^"\\]|\\.)*"$/.test(scanner.getTokenError() ? text.slice(scanner.getTokenOffset(), end) : '""');
    if (first.trim()) yield { first, start: scanner.getTokenOffset(), end, unclosed };
  }
}

function isBeingTyped(token: Token, offset: number, text: string): boolean {
  if (PUNCTUATION.includes(token.first) || offset > token.end) return false;
  const closed = token.first === '"' ? !token.unclosed : text.startsWith("/*", token.start);
  return offset < token.end || !closed;
}

/** A quote that was just typed pairs up with the opening quote of the next string on its line. */
function isOpenString({ unclosed, end }: Token, text: string): boolean {
  return unclosed || /[^\s,:\]}/]/.test(text.charAt(end));
}

function roleAfter(before: Token[], within: string | undefined): Pick<Cursor, "slot" | "commaAt"> | undefined {
  const previous = before.at(-1);
  if (!previous || previous.first === ":") return { slot: "value", commaAt: undefined };
  const slot = within === "{" ? "key" : "value";
  if ("{[,".includes(previous.first)) return { slot, commaAt: undefined };
  const afterKey = slot === "key" && previous.first === '"' && before.at(-2)?.first !== ":";
  return within && !afterKey ? { slot, commaAt: previous.end } : undefined;
}

/** Whether another member or element follows with no comma in between. */
export function needsComma({ next }: Cursor): boolean {
  return !"}],:".includes(next);
}
