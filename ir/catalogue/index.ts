// The explanation of every diagnostic code, for `ultra explain` and docs/checks.md.

import { compile } from "../compile.ts";
import { type Code, isCode, SEVERITIES } from "../diagnostics/codes.ts";
import type { Diagnostic } from "../diagnostics/diagnostic.ts";
import { DATAFLOW } from "./dataflow.ts";
import { EXAMPLE_LIBRARY, type Explanation } from "./example.ts";
import { FAILURES } from "./failures.ts";
import { FORM } from "./form.ts";
import { COMMANDS, WRITES } from "./writes.ts";

export interface CatalogueEntry extends Explanation {
  severity: Diagnostic["severity"];
  family: string;
}

const FAMILIES = {
  Form: FORM,
  Dataflow: DATAFLOW,
  "Failure consumption": FAILURES,
  "Write isolation": WRITES,
  Commands: COMMANDS,
};

/** By code, in the order of the manual. */
export const CATALOGUE: Record<string, CatalogueEntry> = Object.fromEntries(
  Object.entries(FAMILIES).flatMap(([family, entries]) =>
    Object.entries<Explanation>(entries).map(([code, entry]) => [
      code,
      { ...entry, family, severity: SEVERITIES[code as Code] },
    ]),
  ),
);

export type Renderer = (checked: { file: string; text: string; diagnostics: Diagnostic[] }) => string;

/** A code's section of the manual, in Markdown. With `render` it includes what the checker says about the example. */
export function explain(code: string, render?: Renderer): string | undefined {
  const entry = isCode(code) ? CATALOGUE[code] : undefined;
  if (!entry) return undefined;
  const { title, severity, text, example, correction } = entry;
  const output = render?.({ file: "example.json", text: example, ...compile(example, EXAMPLE_LIBRARY) });
  return [
    `### ${code}`,
    `${severity === "error" ? "Error" : "Warning"}: ${title.replace(/^[A-Z]/, (first) => first.toLowerCase())}.`,
    text,
    fenced("jsonc", example),
    ...(output === undefined ? [] : [fenced("text", output)]),
    fenced(
      "diff",
      difference(
        example,
        example.replace(correction[0], () => correction[1]),
      ),
    ),
  ].join("\n\n");
}

function fenced(language: string, content: string): string {
  return `\`\`\`${language}\n${content}\n\`\`\``;
}

/** A correction must keep the number of lines. */
function difference(before: string, after: string): string {
  const corrected = after.split("\n");
  const changed = before
    .split("\n")
    .flatMap((line, index) => (line === corrected[index] ? [] : [[line, corrected[index] ?? ""]]));
  return ["-", "+"].flatMap((sign, side) => changed.map((pair) => `${sign} ${pair[side]?.trim()}`)).join("\n");
}
