// Warns where a command's failure would pass for success.

import type { Check, Read, Use } from "../analysis/model.ts";
import { fix, insert } from "../diagnostics/reporter.ts";
import { hasBrand } from "../types/built-in.ts";
import { described, type Type, type Variant } from "../types/type.ts";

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

const OUTPUT = ["lines", "stdout", "json"];
const STATUS = ["ok", "exitCode", "stderr"];

export const checkUnreadExitCodes: Check = ({ phases, incomplete }, reporter) => {
  for (const { symbol, lowered } of incomplete ? [] : phases) {
    const [result] = lowered.step.form === "command" ? symbol.result.variants : [];
    if (!hasBrand(result, "command") || STATUS.some((field) => result.fieldsRead?.has(field))) continue;
    const [at] = OUTPUT.flatMap((field) => result.fieldsRead?.get(field) ?? []);
    // A `require` on it says what counts as success, and a result that is inserted or returned whole shows its status.
    const showsAll = ({ use }: Read) =>
      (use.key === "require" && use.phase === symbol) ||
      (["prompt", "ask", "return", "report"].includes(use.key) && holds(use.type, result, 3));
    if (!at || [...symbol.reads, ...symbol.ownReads].some(showsAll)) continue;
    const { id, kind } = symbol;
    const condition = { single: `{${id}.result.ok}`, fanout: `{${id}.results | all ok}`, repeat: `{${id}.last.ok}` }[
      kind
    ];
    reporter.report(
      "unread-exit-code",
      at,
      `nothing reads whether \`${id}\` succeeded, so a crash would look like empty output`,
      {
        help: `give it \`"require": "${condition}"\`, or read \`ok\` or \`exitCode\` elsewhere`,
        related: { span: symbol.declaration, message: "this command may fail" },
      },
    );
  }
};

function holds({ variants }: Type, wanted: Variant, depth: number): boolean {
  const parts = (variant: Variant) =>
    variant.kind === "list" ? [variant.element] : variant.kind === "object" ? [...variant.fields.values()] : [];
  return (
    variants.includes(wanted) || (depth > 0 && variants.flatMap(parts).some((part) => holds(part, wanted, depth - 1)))
  );
}
