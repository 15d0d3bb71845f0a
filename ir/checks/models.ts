// Checks the spelling of tiers and thinking levels in `model`.

import { memberOf, type Node } from "../../grammar/tree.ts";
import { THINKING_LEVELS, TIERS } from "../../grammar/vocabulary.ts";
import { isReference } from "../analysis/choices.ts";
import type { Check } from "../analysis/model.ts";
import { distance, listed } from "../common/suggest.ts";
import { type Advice, didYouMeanString, type Reporter } from "../diagnostics/reporter.ts";
import { splitModel } from "../evaluation/agents.ts";
import type { ModelKeys } from "../plan/plan.ts";

export const checkModels: Check = ({ phases }, reporter) => {
  for (const {
    keys,
    stepKeys,
    lowered: { step },
  } of phases) {
    const resolver = stepKeys.get("resolve") ?? keys.get("resolve");
    checkModel(memberOf(resolver, "model"), memberOf(resolver, "thinkingLevel"), undefined, reporter);
    if (step.form !== "prompt") continue;
    checkModel(stepKeys.get("model"), stepKeys.get("thinkingLevel"), step.chosen, reporter);
    const fallback = stepKeys.get("fallback");
    checkModel(memberOf(fallback, "model"), memberOf(fallback, "thinkingLevel"), step.fallback, reporter);
  }
};

function checkModel(
  node: Node | undefined,
  other: Node | undefined,
  keys: ModelKeys | undefined,
  reporter: Reporter,
): void {
  if (node?.kind !== "string") return;
  const listedValues = typeof keys?.model === "object" ? keys.model.values : [];
  // The value of a reference is written elsewhere, so there is nothing to fix here.
  const suggest = (meant: string) =>
    isReference(node) ? { help: didYouMeanString(meant, node).help } : didYouMeanString(meant, node);
  for (const value of isReference(node) ? listedValues : [node.value]) {
    const { model, level } = splitModel(value);
    const tier = TIERS.includes(model) ? undefined : TIERS.find((name) => distance(model.toLowerCase(), name) <= 1);
    if (tier) {
      const advice = suggest(tier + value.slice(model.length));
      reporter.report("misspelt-tier", node, `\`${model}\` is no tier, so it is taken as a model's name`, advice);
    }
    if (!level) checkSuffix(value, node, suggest, reporter);
    else if (other?.kind === "string" && other.value !== level) {
      reporter.report("conflicting-level", node, `\`:${level}\` has no effect`, {
        related: { span: other, message: "this level wins" },
      });
    }
  }
}

/** A model's own name may hold a colon, but a tier's does not. */
function checkSuffix(value: string, node: Node, suggest: (meant: string) => Advice, reporter: Reporter): void {
  const [model = "", suffix] = value.split(":");
  if (suffix === undefined || (model !== "" && !TIERS.includes(model))) return;
  const meant = reporter.nearest(suffix, THINKING_LEVELS);
  const advice = meant ? suggest(`${model}:${meant}`) : { help: `the levels are ${listed(THINKING_LEVELS)}` };
  reporter.report("invalid-level", node, `\`${suffix}\` is no thinking level`, advice);
}
