// Reports the placeholders of a pasted text, such as `{topic}`, in one diagnostic for each prompt.

import { printSelector } from "../../grammar/reference.ts";
import { listed } from "../common/suggest.ts";
import { fix } from "../diagnostics/reporter.ts";
import type { Scope } from "./model.ts";
import { ESCAPE_HELP, escapeFix } from "./name-errors.ts";

export function reportPlaceholders({ placeholders = [], reporter }: Scope): void {
  const byPrompt = Map.groupBy(
    placeholders,
    ({ phase, key, node }) => reporter.fileAt(node.start) ?? `${phase?.declaration?.start} ${key}`,
  );
  for (const [owner, uses] of byPrompt) {
    // A file that several steps use has each placeholder once for each of them.
    const found = [...new Map(uses.map(({ syntax }) => [syntax.start, syntax])).values()];
    const [first] = found;
    if (!first) continue;
    const names = [...new Set(found.map(({ selector }) => `{${printSelector(selector)}}`))];
    const raw = typeof owner === "string" ? '`{ "raw": "…" }` lines' : '`"raw": true` beside `file`';
    const message = `${listed(names, "and", 5)} ${names.length > 1 ? "do" : "does"} not begin with \`args\`, \`item\` or a phase`;
    reporter.report("unknown-name", first.selector.root, message, {
      help: `a parameter is written \`{args.${first.selector.root.name}}\`; ${ESCAPE_HELP}, or use ${raw}`,
      fixes: [fix("Keep the braces as text", ...found.flatMap(({ start }) => escapeFix(start).edits))],
    });
  }
}
