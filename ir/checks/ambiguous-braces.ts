import type { Check } from "../analysis/model.ts";
import { ESCAPE_HELP, escapeFix } from "../analysis/names.ts";
import { fix, replace, shortened } from "../diagnostics/reporter.ts";

export const checkAmbiguousBraces: Check = ({ uses }, reporter) => {
  for (const { habit, syntax } of uses) {
    if (!habit) continue;
    const plain = `{${reporter.source(syntax).slice(1, -1).trim()}}`;
    reporter.report(
      "ambiguous-braces",
      habit,
      `\`${shortened(reporter.source(habit))}\` could be a reference or text`,
      {
        help: `a reference is written \`${plain}\`; ${ESCAPE_HELP}`,
        fixes: [fix(`Change to \`${plain}\``, replace(habit, plain)), escapeFix(habit.brace)],
      },
    );
  }
};
