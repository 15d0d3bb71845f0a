import { createScanner } from "jsonc-parser";
import type { Span } from "../../../grammar/tree.ts";

/** What is being typed, judged from the tokens alone, since the tree of unfinished text may have lost it. */
export interface Cursor {
  offset: number;
  expects: "key" | "value" | "comment";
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
}

const PUNCTUATION = "{}[]:,";

const COMMENT = { expects: "comment", commaAt: undefined } as const;

/** Absent where nothing can be written. */
export function cursorAt(text: string, offset: number): Cursor | undefined {
  const before = tokensUntil(text, 0, ({ start }) => start >= offset).filter(({ start }) => start < offset);
  const last = before.at(-1);
  const current = last && isBeingTyped(last, offset, text) ? before.pop() : undefined;
  const quotes = current?.first !== '"' ? "none" : isOpenString(current, text) ? "open" : "closed";
  const token = { start: current?.start ?? offset, end: current && quotes !== "open" ? current.end : offset };
  const role = current?.first === "/" ? COMMENT : roleAfter(before.filter(isNoComment));
  const next = tokensUntil(text, token.end, isNoComment).find(isNoComment);
  // Directly against another value, nothing new can begin.
  const crowded = role?.commaAt === token.start || (!current && next?.start === offset && !"}],".includes(next.first));
  return role && !crowded ? { offset, token, quotes, next: next?.first ?? "", ...role } : undefined;
}

function tokensUntil(text: string, from: number, isLast: (token: Token) => boolean): Token[] {
  const tokens: Token[] = [];
  const scanner = createScanner(text, false);
  scanner.setPosition(from);
  for (scanner.scan(); scanner.getTokenOffset() < text.length; scanner.scan()) {
    const start = scanner.getTokenOffset();
    const token = { first: text.charAt(start), start, end: scanner.getPosition() };
    if (!token.first.trim()) continue;
    tokens.push(token);
    if (isLast(token)) break;
  }
  return tokens;
}

function isNoComment({ first }: Token): boolean {
  return first !== "/";
}

function lacksClosingQuote({ start, end }: Token, text: string): boolean {
  return !text
    .slice(start + 1, end)
    .replace(/\\./g, "")
    .endsWith('"');
}

function isBeingTyped(token: Token, offset: number, text: string): boolean {
  if (PUNCTUATION.includes(token.first) || offset > token.end) return false;
  const closed = token.first === '"' ? !lacksClosingQuote(token, text) : text.startsWith("/*", token.start);
  return offset < token.end || !closed;
}

/** A quote that was just typed pairs up with the opening quote of the next string on its line. */
function isOpenString(token: Token, text: string): boolean {
  return lacksClosingQuote(token, text) || /[^\s,:\]}/]/.test(text.charAt(token.end));
}

function roleAfter(before: Token[]): Pick<Cursor, "expects" | "commaAt"> | undefined {
  const previous = before.at(-1);
  if (!previous || previous.first === ":") return { expects: "value", commaAt: undefined };
  const within = innermostBracket(before);
  const expects = within === "{" ? "key" : "value";
  if ("{[,".includes(previous.first)) return { expects, commaAt: undefined };
  const afterKey = expects === "key" && previous.first === '"' && before.at(-2)?.first !== ":";
  return within && !afterKey ? { expects, commaAt: previous.end } : undefined;
}

function innermostBracket(tokens: Token[]): string | undefined {
  const open: string[] = [];
  for (const { first } of tokens) {
    if (first === "{" || first === "[") open.push(first);
    if (first === "}" || first === "]") open.pop();
  }
  return open.at(-1);
}

/** Whether another member or element follows with no comma in between. */
export function needsComma({ next }: Cursor): boolean {
  return !"}],:".includes(next);
}
