import { type Check, readsItem } from "../analysis/model.ts";
import { formOf } from "../plan/steps.ts";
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
export const checkUnusedPhases: Check = ({ phases, incomplete }, reporter) => {
  if (incomplete) return;
  const warned = unreadRecoveries(phases);
  for (const phase of phases.slice(0, -1)) {
    const { symbol, lowered } = phase;
    const { id, declaration, reads } = symbol;
    if (!declaration || reads.length > 0 || lowered.purity === "impure" || warned.has(phase)) continue;
    reporter.report("unused-phase", declaration, `nothing reads \`${id}\`, and it changes nothing`, {
      help: `a later child sees its work only where a prompt has \`{${id}.results}\``,
    });
  }
};

export const checkUnusedItems: Check = ({ phases, incomplete }, reporter) => {
  for (const { lowered, uses, stepKeys } of incomplete ? [] : phases) {
    // A recovery of at most one item can name it without `{item}`.
    if (lowered.kind === "single" || (lowered.recovers && lowered.items.max === 1)) continue;
    const { workKey: key, key: formKey } = formOf(lowered.step);
    if (uses.some((use) => use.key === key && (readsItem(use) || use.reads.length === 0))) continue;
    reporter.report(
      "unused-item",
      stepKeys.at(stepKeys.has(key) ? key : formKey),
      `every item gets the same ${key === "args" ? "arguments" : key}`,
      {
        help: `put \`{item}\` in \`${key}\``,
      },
    );
  }
};
