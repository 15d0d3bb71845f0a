import { type Check, levelsOf, type PhaseModel, readsItemOf, type Use, type UseKey } from "../analysis/model.ts";
import type { Value } from "../plan/plan.ts";
import { formOf, isApproval } from "../plan/steps.ts";
import { unreadRecoveries } from "./recoveries.ts";

export const checkUnusedSchemas: Check = ({ schemas, incomplete }, reporter) => {
  for (const { name, declaration, mentions, node } of incomplete ? [] : schemas.values()) {
    if (mentions.some(({ start }) => start < node.start || start >= node.end)) continue;
    reporter.report("unused-schema", declaration, `the schema \`${name}\` is never used`, {
      help: "name it as a step's `schema`, or remove it",
    });
  }
};

export const checkUnusedParameters: Check = ({ parameters, uses, incomplete }, reporter) => {
  if (incomplete || parameters.size === 0) return;
  const used = new Set(
    uses.flatMap(({ reads }) => reads.filter(({ root }) => root === "args").map(({ field }) => field)),
  );
  for (const { name, declaration } of used.has(undefined) ? [] : parameters.values()) {
    if (!declaration || used.has(name)) continue;
    reporter.report("unused-parameter", declaration, `the parameter \`${name}\` is never used`, {
      help: `a child sees it only where a prompt has \`{args.${name}}\``,
    });
  }
};

/** A recovery that nothing reads has its own warning when that loses results. */
export const checkUnusedPhases: Check = (workflow, reporter) => {
  for (const phases of workflow.incomplete ? [] : levelsOf(workflow)) {
    const warned = unreadRecoveries(phases);
    for (const phase of phases.slice(0, -1)) {
      const { id, declaration, reads } = phase.symbol;
      if (
        !declaration ||
        reads.length > 0 ||
        warned.has(phase) ||
        phase.lowered.purity === "impure" ||
        decidesSuccess(phase)
      )
        continue;
      reporter.report("unused-phase", declaration, `nothing reads \`${id}\`, and it changes nothing`, {
        help: `a later child sees its work only where a prompt has \`{${id}.results}\``,
      });
    }
  }
};

function decidesSuccess({ lowered, inner }: PhaseModel): boolean {
  return (
    lowered.until !== undefined ||
    isApproval(lowered.step) ||
    inner.some((phase) => phase.lowered.require || decidesSuccess(phase))
  );
}

/** `[1, 2, 3]` is how several samples of the same work are asked for. */
function onlyCounts(over: Value | undefined): boolean {
  const items = over?.kind === "constant" && Array.isArray(over.value) ? over.value : [];
  const [first] = items;
  return (first === 0 || first === 1) && items.every((item, index) => item === first + index);
}

/** Besides its work, the keys through which an item can get work of its own. */
const ASSIGNING: UseKey[] = ["model", "role", "thinkingLevel", "return", "cwd", "env", "stdin", "draft"];

export const checkUnusedItems: Check = ({ phases, incomplete }, reporter) => {
  for (const { symbol, lowered, usesWithin, stepKeys } of incomplete ? [] : phases) {
    // A recovery of at most one item can name it without `{item}`.
    if (lowered.kind !== "fanout" || (lowered.recovers && lowered.items.max === 1) || onlyCounts(lowered.over))
      continue;
    const { workKey: key, key: formKey } = formOf(lowered.step);
    const assigns = (use: Use) =>
      use.phase === symbol ? use.key === key || ASSIGNING.includes(use.key) : use.key !== "summary";
    if (usesWithin.some((use) => assigns(use) && (readsItemOf(symbol, use) || use.reads.length === 0))) continue;
    const same = { args: "arguments", phases: "work", ask: "question", apply: "patch" }[String(key)] ?? key;
    reporter.report(
      "unused-item",
      stepKeys.at(stepKeys.has(key) ? key : stepKeys.has("shell") ? "shell" : formKey),
      `every item gets the same ${same}`,
      {
        help:
          key === "phases"
            ? `put \`{${symbol.id}.item}\` in one of the phases`
            : `put \`{item}\` in \`${stepKeys.has("shell") ? "env" : key}\``,
      },
    );
  }
};
