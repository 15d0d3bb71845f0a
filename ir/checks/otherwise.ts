// Warns of an `otherwise` that can never be shown.

import type { Check } from "../analysis/model.ts";

export const checkOtherwise: Check = ({ phases, incomplete }, reporter) => {
  for (const { keys, lowered } of incomplete ? [] : phases) {
    if (!lowered.otherwise || keys.has("require") || lowered.mustFinish || lowered.mustBeApproved) continue;
    const help =
      lowered.kind === "repeat"
        ? `\`{${lowered.id}.done}\` is read, so running out of rounds does not fail the run`
        : "it is the message for a false `require`; for work that runs when a `when` is false, add a phase with `| not`";
    reporter.report("needless-otherwise", keys.at("otherwise"), "this message can never be shown", { help });
  }
};
