import type { Check } from "../analysis/model.ts";
import { ESCAPE_HELP, escapeFix } from "../analysis/names.ts";
import { fix, replace, shortened } from "../diagnostics/reporter.ts";

export const checkAmbiguousBraces: Check = ({ uses }, reporter) => {
  for (const { foreignSyntax, syntax } of uses) {
    if (!foreignSyntax) continue;
    const plain = `{${reporter.source(syntax).slice(1, -1).trim()}}`;
    reporter.report(
      "ambiguous-braces",
      foreignSyntax,
      `\`${shortened(reporter.source(foreignSyntax))}\` could be a reference or text`,
      {
        help: `a reference is written \`${plain}\`; ${ESCAPE_HELP}`,
        fixes: [fix(`Change to \`${plain}\``, replace(foreignSyntax, plain)), escapeFix(foreignSyntax.brace)],
      },
    );
  }
};
