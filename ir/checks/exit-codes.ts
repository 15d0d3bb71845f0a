// Warns of a `require` or `until` on a command that holds even when the command fails.

import type { Check, Use } from "../analysis/model.ts";
import { fix, insert } from "../diagnostics/reporter.ts";
import { hasBrand } from "../types/built-in.ts";
import { described } from "../types/type.ts";

export const checkExitCodes: Check = ({ phases }, reporter) => {
  for (const { symbol, lowered, uses } of phases) {
    for (const use of uses) {
      const own = use.key === "require" && lowered.step.form === "command" && use.lowered.root === symbol.index;
      const correction = own ? forOwnField(use) : use.key === "until" && isCommandResult(use) ? ".ok" : undefined;
      if (!correction || !use.valid) continue;
      reporter.report("ignored-exit-code", use.syntax, "this is true whatever the command's exit code", {
        help: "a command that exits with an error still has a result; its `ok` says whether it succeeded",
        fixes: [fix(`Add \`${correction.trim()}\``, insert(use.syntax.end - 1, correction))],
      });
    }
  }
};

const CORRECTIONS = new Map(
  Object.entries({ result: ".ok", last: ".ok", results: " | all ok", completed: " | all result.ok" }),
);

function forOwnField({ lowered: { path, test, filters } }: Use): string | undefined {
  return path.length === 1 && !test && filters.length === 0 ? CORRECTIONS.get(String(path[0])) : undefined;
}

function isCommandResult({ type, lowered }: Use): boolean {
  const [only, another] = described(type);
  return hasBrand(only, "command") && !another && lowered.filters.length === 0;
}
