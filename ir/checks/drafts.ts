// Checks that the `draft` of a question can be an answer to it.

import type { Check } from "../analysis/model.ts";
import { mayFit } from "../types/fit.ts";
import { printType } from "../types/print.ts";
import { described, typeOf } from "../types/type.ts";

export const checkDrafts: Check = ({ phases, typeOfValue }, reporter) => {
  for (const {
    stepKeys,
    symbol,
    lowered: { step },
  } of phases) {
    const node = stepKeys.get("draft");
    if (step.form !== "ask" || !step.draft || !node) continue;
    const given = typeOfValue(step.draft);
    if (step.schema === undefined) {
      reporter.report("invalid-draft", stepKeys.at("draft"), "an approval has no draft", {
        help: "give the step a `schema` for the answer, or put the value in the question",
      });
    } else if (!mayFit(given, symbol.result)) {
      const message = `the answer must be \`${printType(symbol.result)}\`, and this draft is \`${printType(typeOf(...described(given)))}\``;
      reporter.report("invalid-draft", node, message);
    }
  }
};
