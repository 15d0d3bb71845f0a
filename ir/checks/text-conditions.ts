// Warns of a condition on a child's free text.

import type { Check } from "../analysis/model.ts";

export const checkTextConditions: Check = ({ uses }, reporter) => {
  for (const { key, judgesProse, syntax } of uses) {
    if (!judgesProse || (key !== "when" && key !== "require" && key !== "until")) continue;
    reporter.report("text-condition", syntax, `\`${key}\` rests on a child's free text`, {
      help: 'any text is true, even "no", and its wording varies; give the step a `schema` with a boolean, or read `completed` to ask whether it finished',
    });
  }
};
