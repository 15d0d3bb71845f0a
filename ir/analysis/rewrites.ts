// Turns what other languages have taught an author to write into a reference. The caller offers the result as a fix
// only if it parses and its types fit, so `a + b` becomes `concat` for lists and gets no fix for numbers.

import { FILTERS } from "../../grammar/vocabulary.ts";

/** What other languages call the filters. */
export const FILTER_SYNONYMS = new Map(
  Object.entries({
    ...{ length: "count", len: "count", size: "count", filter: "where", select: "where", map: "pick", limit: "take" },
    ...{ every: "all", some: "any", distinct: "unique", groupBy: "group", sortBy: "sort", batch: "chunk" },
    ...{ avg: "mean", average: "mean", total: "sum", default: "else", coalesce: "else" },
  }),
);

export const OPERATOR_SYNONYMS = new Map(
  Object.entries({ "=": "==", "===": "==", "!==": "!=", "<>": "!=", "=>": ">=", "=<": "<=" }),
);

const filterNamed = (name: string) => FILTER_SYNONYMS.get(name) ?? name;
const NAMES = [...Object.keys(FILTERS), ...FILTER_SYNONYMS.keys()].join("|");

/** `x => x.a > 1` is the path and test `a > 1`. */
function operands(written: string): string {
  const [, name, body] = /^\(?(\w+)\)?\s*=>\s*(.*)$/.exec(written.trim()) ?? [];
  if (body === undefined) return written.trim();
  return body.replace(new RegExp(`^${name}\\b(\\.?)`), (_found, dot) => (dot ? "" : "."));
}

/** Applied in order, to the text between the braces with its quoted strings taken out. */
const REWRITES: [RegExp, (found: string, ...groups: string[]) => string][] = [
  [/\?\./g, () => "."],
  [/\[\*\]|\.\*/g, () => "[]"],
  [/(?<=[A-Za-z_\]][\w-]*)\.(\d+)(?!\w)/g, (_found, index) => `[${index}]`],
  [/\[-1\]$/, () => " | last"],
  [/\[0?:(\d+)\]|\.slice\(0,\s*(\d+)\)/g, (_found, slice, call) => ` | take ${slice ?? call}`],
  [/^(len|length|count|size)\(([^()]+)\)/, (_found, _name, list) => `${list}.length`],
  [/\.(length|size)\(\)/g, () => ".length"],
  [/^(\S+)\.includes\(([^()]+)\)$/, (_found, list, value) => `${list} | any . == ${value}`],
  [
    new RegExp(String.raw`(?:\s*\|\s*|\.)(${NAMES})\s*\(((?:\(\w+\))?[^()]*)\)`, "g"),
    (_found, name, given) => ` | ${filterNamed(name)} ${operands(given)}`,
  ],
  [new RegExp(String.raw`\|\s*(${NAMES})(?:\s*:|\b)`, "g"), (_found, name) => `| ${filterNamed(name)}`],
  [/\|\s*(sum|mean|min|max|sort|all|any)\s*(?=\||$)/g, (_found, name) => `| ${name} . `],
  [/\s*\+\+?\s*/g, () => " | concat "],
  [/\s*\?\?\s*/g, () => " | else "],
  [/[=!<>]+/g, (found) => OPERATOR_SYNONYMS.get(found) ?? found],
  [/ (descending|DESC)\b/g, () => " desc"],
  [/ (asc|ascending|ASC)\b/g, () => ""],
  // With a test after it, `!` could belong to either.
  [/^(?:!|not\s+)([^\s=!<>]+)$/, (_found, value) => `${value} | not`],
];

const QUOTED = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"/g;
const LONGEST = 500;

/** `written` is a faulty reference, or a whole string with braces around only its parts, as in `{a} == {b}`. */
export function rewritten(written: string): string | undefined {
  if (written.length > LONGEST) return undefined;
  const strings = written.match(QUOTED) ?? [];
  const bare = written
    .replace(QUOTED, "''")
    .replace(/\$?\{|\}/g, "")
    .trim();
  const inner = REWRITES.reduce((text, [pattern, replacement]) => text.replace(pattern, replacement), bare);
  return `{${inner.replaceAll("''", () => strings.shift() ?? "''")}}`;
}
