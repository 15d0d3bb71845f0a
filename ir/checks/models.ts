// Checks the spelling of tiers and thinking levels in `model`.

import type { StringNode } from "../../grammar/tree.ts";
import { THINKING_LEVELS, TIERS } from "../../grammar/vocabulary.ts";
import type { Check } from "../analysis/model.ts";
import { distance, listed } from "../common/suggest.ts";
import { didYouMeanString, type Reporter } from "../diagnostics/reporter.ts";
import { splitModel } from "../evaluation/agents.ts";

export const checkModels: Check = ({ phases }, reporter) => {
  for (const { stepKeys } of phases) {
    const node = stepKeys.string("model");
    if (!node?.value) continue;
    const { model, level } = splitModel(node.value);
    const tier = TIERS.includes(model) ? undefined : TIERS.find((name) => distance(model.toLowerCase(), name) <= 1);
    if (tier) {
      const advice = didYouMeanString(tier + node.value.slice(model.length), node);
      reporter.report("misspelt-tier", node, `\`${model}\` is no tier, so it is taken as a model's name`, advice);
    }
    if (!level) checkSuffix(node, reporter);
    const other = stepKeys.string("thinkingLevel");
    if (level && other && other.value !== level) {
      reporter.report("conflicting-level", node, `\`:${level}\` has no effect`, {
        related: { span: other, message: "this level wins" },
      });
    }
  }
};

/** A model's own name may hold a colon, but a tier's does not. */
function checkSuffix(node: StringNode, reporter: Reporter): void {
  const [model = "", suffix] = node.value.split(":");
  if (suffix === undefined || (model !== "" && !TIERS.includes(model))) return;
  const meant = reporter.nearest(suffix, THINKING_LEVELS);
  const advice = meant
    ? didYouMeanString(`${model}:${meant}`, node)
    : { help: `the levels are ${listed(THINKING_LEVELS)}` };
  reporter.report("invalid-level", node, `\`${suffix}\` is no thinking level`, advice);
}
