import { isName } from "../../grammar/reference.ts";
import type { StringNode } from "../../grammar/tree.ts";
import { RESERVED_ROOTS } from "../../grammar/vocabulary.ts";
import { type Reporter, shortened } from "../diagnostics/reporter.ts";
import type { PhaseModel } from "./model.ts";

export function reportBadIds(phases: PhaseModel[], reporter: Reporter): void {
  const seen = new Map<string, StringNode>();
  for (const { symbol } of phases) {
    const { id, declaration } = symbol;
    const before = reporter.errors;
    const first = seen.get(id);
    if (!declaration) reporter.incomplete = true;
    else if (!isName(id)) {
      reporter.report("invalid-id", declaration, `\`${shortened(id)}\` cannot be a phase's id`, {
        help: "an id has only ASCII letters, digits, `_` and `-`, and begins with a letter or `_`",
      });
    } else if (RESERVED_ROOTS.includes(id)) {
      reporter.report("invalid-id", declaration, `\`${id}\` is reserved`, {
        help: `\`{${id}}\` already has a meaning in references`,
      });
    } else if (first) {
      reporter.report("duplicate-id", declaration, `two phases have the id \`${id}\``, {
        related: { span: first, message: "the first is here" },
      });
    } else seen.set(id, declaration);
    if (reporter.errors > before) reporter.incomplete = true;
  }
}
