// The syntax of `writes`: `*` and `?` within a name, `**` as a whole name, `{a,b}`, and `\` before a literal
// character. Brackets are ordinary, so that `app/[id]/page.tsx` means itself.

export const ANY = 0;
const ONE = 1;
export const ANY_DEPTH = null;

type Token = string | typeof ANY | typeof ONE;
/** A literal name, a name with wildcards, or `**`. */
export type Name = string | Token[] | typeof ANY_DEPTH;

export const MAX_ALTERNATIVES = 256;
const SPECIAL = /[\\*?{},]/g;

export function escapeGlob(text: string): string {
  return text.replace(SPECIAL, "\\$&");
}

/** The globs without braces that this one stands for. Undefined when there are too many. */
export function expandBraces(glob: string): string[] | undefined {
  const done: string[] = [];
  const pending = [glob];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    const choices = next.includes("{") ? expandOnce(next) : undefined;
    if (done.length + pending.length + (choices?.length ?? 0) > MAX_ALTERNATIVES) return undefined;
    if (choices) pending.push(...choices.reverse());
    else done.push(next);
  }
  return done;
}

function expandOnce(glob: string): string[] | undefined {
  const open: number[][] = [];
  for (const { 0: mark, index } of glob.matchAll(/\\.|[{,}]/gs)) {
    if (mark === "{") open.push([index]);
    if (mark === ",") open.at(-1)?.push(index);
    const cuts = mark === "}" ? open.pop() : undefined;
    if (!cuts || cuts.length < 2) continue;
    const [before, after] = [glob.slice(0, cuts[0]), glob.slice(index + 1)];
    return cuts.map((cut, at) => before + glob.slice(cut + 1, cuts[at + 1] ?? index) + after);
  }
  return undefined;
}

/** Takes a glob without braces. */
export function parseNames(glob: string): Name[] {
  return glob.split("/").map((text) => {
    if (!/[\\*?]/.test(text)) return text;
    if (text === "**") return ANY_DEPTH;
    const tokens = (text.match(/\\.|\*+|./gsu) ?? []).map(toToken);
    return tokens.every((token) => typeof token === "string") ? tokens.join("") : tokens;
  });
}

function toToken(text: string): Token {
  if (text.startsWith("*")) return ANY;
  return text === "?" ? ONE : text.replace(/^\\(?=.)/s, "");
}

export function printNames(names: Name[]): string {
  const printToken = (token: Token) => (typeof token === "string" ? escapeGlob(token) : token === ANY ? "*" : "?");
  const print = (name: Name) => (Array.isArray(name) ? name.map(printToken).join("") : escapeGlob(name ?? ""));
  return names.map((name) => (name === ANY_DEPTH ? "**" : print(name))).join("/");
}

/** The leading strings of a list of names or of one name's characters. */
export function literalStart(parts: (Name | Token)[]): string[] {
  const end = parts.findIndex((part) => typeof part !== "string");
  return parts.slice(0, end < 0 ? undefined : end).map(String);
}

/** Whether the names match the path or a folder above it. */
export function matchesStart(names: Name[], path: string[]): boolean {
  let reached = [0];
  for (const name of names) {
    const [first] = reached;
    if (first === undefined) return false;
    reached =
      name === ANY_DEPTH
        ? Array.from({ length: path.length - first + 1 }, (_, extra) => first + extra)
        : reached.filter((at) => at < path.length && namesMeet(name, path[at] ?? "")).map((at) => at + 1);
  }
  return reached.length > 0;
}

/** Each side covers all below its matches, so from the first `**` or the end of either, a common path can always be made. */
export function startsMeet(a: Name[], b: Name[]): boolean {
  for (const [at, left] of a.entries()) {
    const right = b[at];
    if (left === ANY_DEPTH || right === ANY_DEPTH || right === undefined) return true;
    if (!namesMeet(left, right)) return false;
  }
  return true;
}

/** Whether one text matches both. A table rather than a regular expression, which could backtrack for hours. */
function namesMeet(a: string | Token[], b: string | Token[]): boolean {
  if (typeof a === "string" && typeof b === "string") return a === b;
  const right = [...b];
  let row = new Set([0]);
  for (const mine of a) row = advance(row, mine, right);
  return [...row].some((at) => right.slice(at).every((token) => token === ANY));
}

/** The places in `right` that can be reached from those in `row` by taking one more token of the other side. */
function advance(row: Set<number>, mine: Token, right: Token[]): Set<number> {
  const next = new Set<number>();
  for (const column of row) {
    const theirs = right[column];
    if (mine === ANY || theirs === ANY) {
      next.add(column);
      if (theirs !== undefined) row.add(column + 1);
    } else if (theirs !== undefined && (mine === theirs || mine === ONE || theirs === ONE)) next.add(column + 1);
  }
  return next;
}
