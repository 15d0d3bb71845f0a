// Checks `delivery`, `resolve` and `apply`, and that held patches are read.

import type { Check, PhaseModel, Use } from "../analysis/model.ts";
import { fix, insert, type Reporter } from "../diagnostics/reporter.ts";
import { hasBrand } from "../types/built-in.ts";
import { printType } from "../types/print.ts";
import { declares, type Type, typeOf, union, withoutNull } from "../types/type.ts";

export const checkPatches: Check = ({ phases, incomplete }, reporter) => {
  for (const phase of phases) {
    checkDelivery(phase, reporter);
    const applied = phase.uses.find(({ key, valid }) => key === "apply" && valid);
    if (applied) checkApplied(applied, reporter);
    if (phase.lowered.delivery === "hold" && phase.lowered.isolation && !incomplete) checkRead(phase, reporter);
  }
};

function checkDelivery({ keys, stepKeys, lowered }: PhaseModel, reporter: Reporter): void {
  const key = ["delivery", "resolve"].find((name) => keys.has(name));
  if (stepKeys.has("apply") && keys.has("isolation")) {
    reporter.report(
      "invalid-delivery",
      keys.at("isolation"),
      "`apply` delivers patches itself, so it takes no worktree",
      { help: "remove this" },
    );
  } else if (key && !keys.has("isolation")) {
    const help =
      stepKeys.has("apply") && key === "resolve"
        ? "for the patches of an `apply`, it goes in the step"
        : 'add `"isolation": "worktree"`';
    reporter.report(
      "invalid-delivery",
      keys.at(key),
      `\`${key}\` is about a worktree's changes, and this phase has no worktrees`,
      { help },
    );
  } else if (lowered.delivery && lowered.resolve && !stepKeys.has("resolve")) {
    reporter.report(
      "invalid-delivery",
      keys.at("resolve"),
      `nothing can clash, as \`"${lowered.delivery}"\` applies nothing`,
      {
        help: "give `resolve` to the step that applies the patches",
      },
    );
  }
}

/** The value itself, or the elements of a list, without nulls. */
function flattened({ variants }: Type): Type {
  return withoutNull(union(variants.map((variant) => (variant.kind === "list" ? variant.element : typeOf(variant)))));
}

function checkApplied({ type, syntax }: Use, reporter: Reporter): void {
  const each = flattened(type);
  if (each.variants.every((variant) => hasBrand(variant, "patch"))) return;
  const isEntries = declares(each, "patch") && type.variants.some(({ kind }) => kind === "list");
  reporter.report(
    "not-a-patch",
    syntax,
    `\`apply\` takes a patch or a list of patches, not \`${printType(type, 1)}\``,
    {
      help: 'a patch is the `patch` of an entry in `completed`, in a phase with `"delivery": "hold"`; no schema can make one',
      fixes: isEntries ? [fix("Add `| pick patch`", insert(syntax.end - 1, " | pick patch"))] : [],
    },
  );
}

function checkRead({ keys, symbol }: PhaseModel, reporter: Reporter): void {
  const keepsPatch = ({ type, lowered }: Use) =>
    /\bpatch\b/.test(lowered.text) || /\bPatch\b|\bpatch:/.test(printType(type, 4));
  if (symbol.reads.some(({ use, field }) => field === "completed" && keepsPatch(use))) return;
  reporter.report(
    "unread-patches",
    keys.get("delivery") ?? keys.at(),
    `nothing reads the patches that \`${symbol.id}\` holds`,
    {
      help: `\`apply\` one in a later step, or put \`{${symbol.id}.completed[].patch}\` in \`return\``,
    },
  );
}
