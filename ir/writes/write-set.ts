// The paths that a step may write, and the tests on them.

import {
  expandBraces,
  literalStart,
  matchesStart,
  type Name,
  parseNames,
  printNames,
  startsMeet,
} from "../common/glob.ts";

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

/** Git and Pi run what these folders hold, so no limited set reaches into one, at any depth or in any case. */
export function isReserved(path: string): boolean {
  return /(^|\/)\.(git|pi)(\/|$)/i.test(path);
}

export function fromNames(choices: Name[][]): WritePattern {
  const [first = [], ...others] = choices;
  const start = literalStart(first);
  const differs = start.findIndex((name, at) => others.some((other) => other[at] !== name));
  const base = start.slice(0, differs < 0 ? undefined : differs).join("/");
  if (others.length > 0) return { glob: `{${choices.map(printNames).join(",")}}`, base, literal: false };
  return { glob: printNames(first), base, literal: start.length === first.length };
}

const parsed = new WeakMap<WritePattern, Name[][]>();

export function choicesOf(pattern: WritePattern): Name[][] {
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
