// Splits a string into text and references.

import { closingBrace, parseReference } from "./parser.ts";
import { isBasic, type ReferenceSyntax } from "./reference.ts";
import type { Locator, Span } from "./tree.ts";
import { NAME_PATTERN, RESERVED_ROOTS } from "./vocabulary.ts";

export type TemplatePart = string | Placeholder;

export interface Placeholder {
  reference: ReferenceSyntax;
  /** Set for the spellings of other languages, `${item}`, `{{item}}` and `{ item }`: the whole span, and its first brace. */
  foreignSyntax?: Span & { brace: number };
}

/**
 * Tells references from the braces of quoted code. Text parts are never empty and never adjacent.
 * `doubtful` is given the braces that stay text only because they are not `isBasic`.
 */
export function parseTemplate(
  text: string,
  isRoot: (name: string) => boolean,
  locate: Locator,
  doubtful?: (placeholder: Placeholder) => void,
): TemplatePart[] {
  const parts: TemplatePart[] = [];
  let pending = "";
  let copied = 0;
  for (let open = text.indexOf("{"); open >= 0; open = text.indexOf("{", Math.max(open + 1, copied))) {
    const found = readBraces(text, open, isRoot, locate);
    if (!found) continue;
    const { reference, foreignSyntax } = found.placeholder;
    if (!isBasic(reference) && (foreignSyntax || !isKnown(reference.selector.root.name, isRoot))) {
      if (!found.escaped) doubtful?.(found.placeholder);
      continue;
    }
    if (found.escaped) {
      pending +=
        text.slice(copied, found.first - 1) + text.slice(found.first, found.next).replace(ESCAPED_CLOSE, "}$1");
    } else {
      pending += text.slice(copied, found.first);
      if (pending) parts.push(pending);
      parts.push(found.placeholder);
      pending = "";
    }
    copied = found.next;
  }
  pending += text.slice(copied);
  if (pending) parts.push(pending);
  return parts;
}

interface Braces {
  placeholder: Placeholder;
  escaped: boolean;
  /** The indices of its first brace, and of what follows it. */
  first: number;
  next: number;
}

const ESCAPED_CLOSE = /\\\}(?:\\?(\}))?$/;
const OPENING = new RegExp(String.raw`([ \t]*)(${NAME_PATTERN})([ \t]*[,:]|[^\0-\x7f])?`, "y");
const SECOND_CLOSE = /\\?\}/y;
/** What comes before a brace in shells, curl, git, Ruby, LaTeX and regular expressions. */
const CODE_BEFORE = /(?:[$%^#@{]|\\[pP])$/;

function isKnown(root: string, isRoot: (name: string) => boolean): boolean {
  return RESERVED_ROOTS.includes(root) || isRoot(root);
}

function readBraces(
  text: string,
  open: number,
  isRoot: (name: string) => boolean,
  locate: Locator,
): Braces | undefined {
  OPENING.lastIndex = open + 1;
  const [, space, root = "", follower] = OPENING.exec(text) ?? [];
  if (!root || (follower && (follower.charCodeAt(0) < 0x80 || /[\p{L}\p{N}]/u.test(follower)))) return undefined;
  const known = isKnown(root, isRoot);
  const escaped = text[open - 1] === "\\";
  const before = text[open - (escaped ? 2 : 1)];
  if (known && (space || before === "$" || text[open - 1] === "{")) return readForeignSyntax(text, open, locate);
  if (!known && (space || CODE_BEFORE.test(text.slice(Math.max(0, open - 2), open)))) return undefined;
  const parsed = parseReference(text, open, locate, { keepFaulty: known, escaped });
  if (!parsed) return undefined;
  const { reference } = parsed;
  const next = escaped && reference.fault ? (closingBrace(text, open + 1) ?? open) + 1 : parsed.next;
  return { placeholder: { reference }, escaped, first: open, next };
}

function readForeignSyntax(text: string, open: number, locate: Locator): Braces | undefined {
  const first = text[open - 1] === "{" ? open - 1 : open;
  const escaped = text[first - 1] === "\\";
  const parsed = parseReference(text, open, locate, { escaped });
  if (!parsed) return undefined;
  const { reference } = parsed;
  const start = text[first - 1] === "$" ? first - 1 : first;
  if (start === open && !escaped && isBarePhase(reference)) return undefined;
  SECOND_CLOSE.lastIndex = parsed.next;
  const next = first < open && SECOND_CLOSE.test(text) ? SECOND_CLOSE.lastIndex : parsed.next;
  const foreignSyntax = { start: locate(start), end: locate(next), brace: locate(first) };
  return { placeholder: { reference, foreignSyntax }, escaped, first, next };
}

/** `import { test }` is code even beside a phase named `test`, since `{test}` would be no value either. */
function isBarePhase({ selector, test, filters }: ReferenceSyntax): boolean {
  const bare = selector.segments.length === 0 && !test && filters.length === 0;
  return bare && !RESERVED_ROOTS.includes(selector.root.name);
}
