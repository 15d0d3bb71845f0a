// Keeps a report's headings, lists and code, and escapes its tags, links and images. Models wrote parts of it, and the
// address of an image could carry what a model has read to someone else.
import { marked } from "marked";
import { LONGEST_MARKDOWN } from "./markdown.ts";
import { sanitize } from "./terminal.ts";

/** A character that is escaped already, or else the start of a tag, of a link's address or of a numeric entity. */
const MARKUP = /\\.|(<(?=\S)|(?<=\])[(:]|&(?=#))/gs;
/** Sanitised text has no control characters, so one of them can mark a place in it. */
const MARK = "\x01";

export function inertMarkdown(report: string): string {
  const text = sanitize(report);
  const escaped = (change: (character: string, at: number) => string) =>
    text.replace(MARKUP, (found, character, at) => (character ? change(character, at) : found));
  // In code a backslash would show. So all are escaped and marked first, and the parser says which of them are in code.
  const inCode =
    text.length > LONGEST_MARKDOWN ? undefined : marksInCode(escaped((found, at) => `\\${found}${MARK}${at}${MARK}`));
  return escaped((found, at) => (inCode?.has(String(at)) ? found : `\\${found}`));
}

function marksInCode(text: string): Set<string> | undefined {
  const marks = new Set<string>();
  try {
    marked.walkTokens(marked.lexer(text), ({ type, raw }) => {
      if (type !== "code" && type !== "codespan") return;
      for (const [index, part] of raw.split(MARK).entries()) if (index % 2 === 1) marks.add(part);
    });
    return marks;
  } catch {
    // Quotes or lists that are nested thousands deep overflow the parser's stack.
    return undefined;
  }
}
