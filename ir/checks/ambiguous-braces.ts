import type { Check } from "../analysis/model.ts";
import { ESCAPE_HELP, escapeFix } from "../analysis/name-errors.ts";
import { readsPhaseField } from "../analysis/names.ts";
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

/** Braces that would be an error with the basic syntax alone stay text, so that a quoted template keeps its meaning. */
export const checkBracesAsText: Check = ({ doubtful }, reporter) => {
  for (const { foreignSyntax, reference } of doubtful) {
    if (!foreignSyntax && !readsPhaseField(reference.selector)) continue;
    const at = foreignSyntax ?? reference;
    const help = foreignSyntax
      ? `a reference is written \`{${reporter.source(reference).slice(1, -1).trim()}}\``
      : `it would be a reference if there were a phase \`${reference.selector.root.name}\``;
    reporter.report("braces-as-text", at, `\`${shortened(reporter.source(at))}\` is sent as text`, { help });
  }
};
