// Warns of a `require` on a command that holds even when the command fails.

import type { Check } from "../analysis/model.ts";
import { fix, insert } from "../diagnostics/reporter.ts";

export const checkExitCodes: Check = ({ phases }, reporter) => {
  for (const { symbol, lowered, uses } of phases) {
    const use = lowered.step.form === "command" ? uses.find(({ key, valid }) => key === "require" && valid) : undefined;
    if (!use) continue;
    const { root, path, test, filters } = use.lowered;
    if (root !== symbol.index || path.length !== 1 || test || filters.length > 0 || path[0] === "failures") continue;
    const correction = { result: ".ok", results: " | all ok" }[String(path[0])] ?? " | all result.ok";
    reporter.report("ignored-exit-code", use.syntax, "this is true whatever the command's exit code", {
      help: "a command that exits with an error still has a result; its `ok` says whether it succeeded",
      fixes: [fix(`Add \`${correction.trim()}\``, insert(use.syntax.end - 1, correction))],
    });
  }
};
