import { posix } from "node:path";
import type { Entry } from "../evaluation/evaluate.ts";
import {
  ANY_DEPTH,
  escapeGlob,
  expandBraces,
  literalStart,
  MAX_ALTERNATIVES,
  matchesStart,
  type Name,
  parseNames,
  printNames,
  startsMeet,
} from "./glob.ts";

/** A normalised pattern relative to the working directory, with `/` between names. It covers what it matches and all below. */
export interface WritePattern {
  /** A glob, in which characters that came from an inserted value are escaped. */
  glob: string;
  /** The leading names that hold no wildcard, unescaped. The whole path when `literal`. */
  base: string;
  literal: boolean;
}

export type WriteSet =
  | { kind: "nothing" /** The author wrote `writes: []`, which also cuts off the network. */; declared: boolean }
  | { kind: "paths"; patterns: WritePattern[] }
  | { kind: "anything" };

type Refused = { refused: string };

/**
 * Refuses an entry that is empty, null, the working directory, outside it, or under `.git` or `.pi`, and a value that
 * would widen what the author wrote around it. Given `cwd`, an inserted absolute path below it is made relative.
 */
export function toPattern(entry: Entry, cwd?: string): WritePattern | Refused {
  const pattern = build(entry, cwd);
  if (typeof pattern !== "string") return pattern;
  const text = entry.map((part) => (typeof part === "string" ? part : shown(part.inserted))).join("");
  return { refused: `${JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}…` : text)} ${pattern}` };
}

const shown = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
const OUTSIDE = "is outside the working directory";

function build(entry: Entry, cwd: string | undefined): WritePattern | string {
  let glob = "";
  for (const [at, part] of entry.entries()) {
    if (typeof part === "string") {
      // An odd backslash at the end would undo the escape of an inserted wildcard.
      glob += part.replace(/\\.?/gs, (escaped) => (escaped.length === 1 ? "\\\\" : escaped));
      continue;
    }
    if (typeof part.inserted === "object") return `holds ${part.inserted ? "a list or an object" : "null"}, not a path`;
    let text = String(part.inserted);
    if (cwd && at === 0 && text.startsWith(`${cwd}/`)) text = `.${text.slice(cwd.length)}`;
    if (text.includes("..")) text = posix.normalize(text);
    const problem = widening(glob, text, entry.slice(at + 1));
    if (problem) return problem;
    glob += escapeGlob(text);
  }
  if (glob.trim() === "") return "is empty";
  const choices = expandBraces(glob);
  if (!choices) return `has more than ${MAX_ALTERNATIVES} alternatives`;
  const normalised = choices.map(normalise);
  return normalised.find((names) => typeof names === "string") ?? fromNames(normalised.filter(Array.isArray));
}

/** `src/{item}` must not become all of `src`, nor a neighbour of it. */
function widening(before: string, text: string, after: Entry): string | undefined {
  const joined = before.slice(before.lastIndexOf("/") + 1) + text;
  if (/(^|\/)\.\.(\/|$)/.test(joined)) return before ? "leaves the folder that the workflow names" : OUTSIDE;
  const vanishes = /^(\.?(\/|$))+$/.test(joined) && after.every((part) => /^[/*]*$/.test(String(part)));
  return vanishes && before ? "names no file or folder" : vanishes && text ? "is the working directory" : undefined;
}

function normalise(glob: string): Name[] | string {
  if (glob.includes("\0")) return "holds a null character";
  if (/^(\/|~(\/|$)|[A-Za-z]:[\\/]|file:\/\/)/.test(glob)) return OUTSIDE;
  const names: Name[] = [];
  for (const name of parseNames(glob)) {
    if (name !== "..") {
      if (name !== "" && name !== ".") names.push(name);
    } else if (names.length === 0) return OUTSIDE;
    else if (typeof names.pop() !== "string") return "has `..` after a wildcard";
  }
  while (names.length > 1 && names.at(-1) === ANY_DEPTH) names.pop();
  if (names.length === 0) return "is the working directory";
  const reserved = names.find((name) => typeof name === "string" && isReserved(name));
  return reserved ? `is under ${reserved}` : names;
}

/** Git and Pi run what these folders hold, so no limited set reaches into one, at any depth or in any case. */
export function isReserved(path: string): boolean {
  return /(^|\/)\.(git|pi)(\/|$)/i.test(path);
}

function fromNames(choices: Name[][]): WritePattern {
  const [first = [], ...others] = choices;
  const start = literalStart(first);
  const differs = start.findIndex((name, at) => others.some((other) => other[at] !== name));
  const base = start.slice(0, differs < 0 ? undefined : differs).join("/");
  if (others.length > 0) return { glob: `{${choices.map(printNames).join(",")}}`, base, literal: false };
  return { glob: printNames(first), base, literal: start.length === first.length };
}

const parsed = new WeakMap<WritePattern, Name[][]>();

function choicesOf(pattern: WritePattern): Name[][] {
  const choices = parsed.get(pattern) ?? (expandBraces(pattern.glob) ?? []).map(parseNames);
  parsed.set(pattern, choices);
  return choices;
}

/** One pattern for each choice in its braces. */
export function alternatives(pattern: WritePattern): WritePattern[] {
  return pattern.literal ? [pattern] : choicesOf(pattern).map((names) => fromNames([names]));
}

/** The same pattern, without braces, under another base. */
export function rebase(pattern: WritePattern, base: string): WritePattern {
  const [names = []] = choicesOf(pattern);
  return fromNames([[...base.split("/").filter(Boolean), ...names.slice(literalStart(names).length)]]);
}

/** The spelling by which a file system that ignores case compares names. */
export function foldCase(text: string): string {
  return text.normalize("NFC").toLowerCase();
}

export function foldPattern({ glob, base, literal }: WritePattern): WritePattern {
  return { glob: foldCase(glob), base: foldCase(base), literal };
}

/** Whether the pattern covers this normalised relative path. */
export function covers(pattern: WritePattern, path: string): boolean {
  if (pattern.literal) return path === pattern.base || path.startsWith(`${pattern.base}/`);
  const names = path.split("/");
  return choicesOf(pattern).some((choice) => matchesStart(choice, names));
}

/** Whether some path is covered by both. */
export function overlaps(a: WritePattern, b: WritePattern): boolean {
  return choicesOf(a).some((left) => choicesOf(b).some((right) => startsMeet(left, right)));
}

/** A pattern without braces, as one set holds it. */
interface Hold {
  set: number;
  pattern: WritePattern;
  /** It overlaps every pattern whose prefix begins with its own. */
  total: boolean;
  prefix: Prefix;
}

/** The text before a pattern's first wildcard. Two patterns can overlap only if one's prefix begins the other's. */
interface Prefix {
  text: string;
  /** Its holds and the prefixes directly below it. */
  uses: number;
  parent?: Prefix;
  own?: Set<Hold>;
  below?: Set<Hold>;
}

/**
 * For each set, the indices of earlier sets that overlap it: enough of them that waiting for these, in
 * turn, waits for all. Near-linear, also when every set is the same; only patterns that begin alike and differ
 * after a `*` or `?` are compared in pairs.
 */
export function earlierOverlaps(sets: WritePattern[][], options?: { ignoreCase: boolean }): number[][] {
  const prefixes = new Map<string, Prefix>();
  const holds = sets.map((patterns, set) => {
    const own: Hold[] = [];
    for (const whole of patterns) {
      for (const pattern of alternatives(options?.ignoreCase ? foldPattern(whole) : whole)) {
        const { text, total } = prefixOf(pattern);
        const prefix = prefixes.get(text) ?? { text, uses: 0, parent: undefined, own: undefined, below: undefined };
        if (prefix.uses++ === 0) prefixes.set(text, prefix);
        own.push({ set, pattern, total, prefix });
      }
    }
    return own;
  });
  linkParents(prefixes);
  return holds.map((all) => {
    const own = all.filter(({ prefix }) => prefix.uses > 1 || prefix.parent);
    if (own.length === 0) return [];
    const earlier = own.flatMap(meetEarlier);
    for (const hold of own) {
      hold.prefix.own = (hold.prefix.own ?? new Set()).add(hold);
      for (let up = hold.prefix.parent; up; up = up.parent) up.below = (up.below ?? new Set()).add(hold);
    }
    return [...new Set(earlier)].sort((a, b) => a - b);
  });
}

function prefixOf(pattern: WritePattern): { text: string; total: boolean } {
  const folder = pattern.base && `${pattern.base}/`;
  const wild = pattern.literal ? undefined : choicesOf(pattern)[0]?.find((name) => typeof name !== "string");
  return { text: wild ? folder + literalStart(wild).join("") : folder, total: !wild };
}

function linkParents(prefixes: Map<string, Prefix>): void {
  let above: Prefix | undefined;
  for (const prefix of [...prefixes.values()].sort((a, b) => (a.text < b.text ? -1 : 1))) {
    while (above && !prefix.text.startsWith(above.text)) above = above.parent;
    if (above) above.uses++;
    prefix.parent = above;
    above = prefix;
  }
}

/** Forgets each earlier hold that this one stands in for: whatever would overlap it overlaps this one too. */
function meetEarlier(hold: Hold): number[] {
  const met: number[] = [];
  const meet = (others: Set<Hold> | undefined, within: boolean) => {
    for (const other of others ?? []) {
      const replaced = (within && hold.total) || other.pattern.glob === hold.pattern.glob;
      if (replaced || overlaps(hold.pattern, other.pattern)) met.push(other.set);
      if (!replaced) continue;
      other.prefix.own?.delete(other);
      for (let up = other.prefix.parent; up; up = up.parent) up.below?.delete(other);
    }
  };
  meet(hold.prefix.own, true);
  meet(hold.prefix.below, true);
  for (let up = hold.prefix.parent; up; up = up.parent) meet(up.own, false);
  return met;
}
