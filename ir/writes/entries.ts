// Turns an entry of `writes`, with its inserted values, into a pattern, or says why it is refused.

import { posix } from "node:path";
import { ANY_DEPTH, escapeGlob, expandBraces, MAX_ALTERNATIVES, type Name, parseNames } from "../common/glob.ts";
import { asText, type EntryParts } from "../evaluation/evaluate.ts";
import { fromNames, isReserved, type WritePattern } from "./write-set.ts";

type Refused = { refused: string };

/**
 * Refuses an entry that is empty, null, the working directory, outside it, or under `.git` or `.pi`, and a value that
 * would widen what the author wrote around it. Given `cwd`, an inserted absolute path below it is made relative.
 */
export function toPattern(entry: EntryParts, cwd?: string): WritePattern | Refused {
  const pattern = build(entry, cwd);
  if (typeof pattern !== "string") return pattern;
  const text = entry.map((part) => (typeof part === "string" ? part : asText(part.inserted))).join("");
  return { refused: `${JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}…` : text)} ${pattern}` };
}

const OUTSIDE = "is outside the working directory";

function build(entry: EntryParts, cwd: string | undefined): WritePattern | string {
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
function widening(before: string, text: string, after: EntryParts): string | undefined {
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
