import type { Check } from "../analysis/model.ts";
import { LIMITS } from "../common/limits.ts";

export const checkItemLimit: Check = ({ phases }, reporter) => {
  for (const { keys, lowered } of phases) {
    if (lowered.items.min <= LIMITS.items) continue;
    reporter.report(
      "limit-exceeded",
      keys.at("over"),
      `a phase may have at most ${LIMITS.items} items, and this has ${lowered.items.min}`,
    );
  }
};
