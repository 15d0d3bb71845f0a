import { type Check, readsItem } from "../analysis/model.ts";

export const checkUnusedSchemas: Check = ({ schemas }, reporter) => {
  for (const { name, declaration, mentions, node } of reporter.incomplete ? [] : schemas.values()) {
    if (mentions.some(({ start }) => start < node.start || start >= node.end)) continue;
    reporter.report("unused-schema", declaration, `the schema \`${name}\` is never used`, {
      help: "name it as a step's `schema`, or remove it",
    });
  }
};

export const checkUnusedParameters: Check = ({ parameters, uses }, reporter) => {
  if (reporter.incomplete || parameters.size === 0) return;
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
export const checkUnusedPhases: Check = ({ phases }, reporter) => {
  if (reporter.incomplete) return;
  const warned = new Set(
    reporter.diagnostics.filter(({ code }) => code === "unread-recovery").map(({ span }) => span.start),
  );
  for (const { symbol, lowered } of phases.slice(0, -1)) {
    const { id, declaration, reads } = symbol;
    if (!declaration || reads.length > 0 || lowered.purity === "impure" || warned.has(declaration.start)) continue;
    reporter.report("unused-phase", declaration, `nothing reads \`${id}\`, and it changes nothing`, {
      help: `a later child sees its work only where a prompt has \`{${id}.results}\``,
    });
  }
};

const ASSIGNMENT_KEYS = { prompt: "prompt", command: "command", call: "args" } as const;

export const checkUnusedItems: Check = ({ phases }, reporter) => {
  for (const { lowered, uses, stepForm } of reporter.incomplete ? [] : phases) {
    // The recovery of one item knows which it is.
    if (lowered.kind === "single" || (lowered.recovers && lowered.items.max === 1)) continue;
    const key = ASSIGNMENT_KEYS[lowered.step.form];
    if (uses.some((use) => use.key === key && (readsItem(use) || use.reads.length === 0))) continue;
    reporter.report(
      "unused-item",
      stepForm.at(stepForm.has(key) ? key : "workflow"),
      `every item gets the same ${key === "args" ? "arguments" : key}`,
      {
        help: `put \`{item}\` in \`${key}\``,
      },
    );
  }
};
