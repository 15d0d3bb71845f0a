import type { ReferenceFault, Wanted } from "../../grammar/reference.ts";
import { FILTERS } from "../../grammar/vocabulary.ts";
import type { Check, Use } from "../analysis/model.ts";
import { ESCAPE_HELP, escapeFix } from "../analysis/name-errors.ts";
import { FILTER_SYNONYMS, OPERATOR_SYNONYMS } from "../analysis/rewrites.ts";
import { listed } from "../common/suggest.ts";
import { type Advice, didYouMean, fix, insert, type Reporter, shortened } from "../diagnostics/reporter.ts";

const WANTED: Record<Wanted, string> = {
  root: "`args`, `item` or a phase",
  index: "an index from 0, a quoted name or `]`",
  "]": "`]`",
  "[": "`[`",
  literal: "a number, a quoted string, `true`, `false` or `null`",
  in: "`in` after `not`",
  list: "a list in brackets, or a selector",
  value: "a number, a quoted string, `true`, `false`, `null` or a selector",
  text: "a quoted string",
  filter: "a filter",
  path: "a field's name, or `.` for the element itself",
  size: "a whole number",
  "positive size": "a whole number from 1 up",
  end: "`|` or `}`",
};

const COMBINING =
  "chain `| where` for both, and use `in [a, b]` for either, or `| else` for a default; to combine two conditions, list them in a `value` step, and read it with `| all .` or `| any .`";

export const checkReferenceSyntax: Check = ({ uses }, reporter) => {
  for (const use of uses) if (use.syntax.fault) reportReferenceSyntax(use, reporter);
};

export function reportReferenceSyntax(use: Use, reporter: Reporter): void {
  const { fault, start } = use.syntax;
  if (!fault) return;
  if (!fault.closed && fault.wanted === "end") {
    const fixes = fault.found === "" ? [fix("Close it", insert(fault.after, "}"))] : [];
    const help = `end it with \`}\`; ${ESCAPE_HELP}`;
    reporter.report("reference-syntax", { start, end: fault.after }, "this reference is not closed", { help, fixes });
    return;
  }
  const found = fault.found ? `\`${shortened(fault.found, 20)}\`` : "the end of the string";
  const wanted = fault.wanted === "end" && fault.found === "." ? undefined : WANTED[fault.wanted];
  const message = wanted ? `expected ${wanted}, found ${found}` : "expected a field's name after `.`";
  reporter.report("reference-syntax", fault, message, adviceForWhole(use, reporter) ?? adviceFor(fault, use, reporter));
}

/** As in a comprehension, an object or a block of statements. A format such as `{item.score:.2f}` does not count. */
const QUOTED_CODE = /^\{[^|'"(]*?(: +\S|;|, | for )/;

function adviceForWhole({ correction, key, syntax }: Use, reporter: Reporter): Advice | undefined {
  if (correction) return didYouMean(correction, syntax);
  const isCode = key === "prompt" && QUOTED_CODE.test(reporter.source(syntax));
  return isCode ? { help: `this looks like quoted code; ${ESCAPE_HELP}`, fixes: [escapeFix(syntax.start)] } : undefined;
}

function adviceFor(fault: ReferenceFault, { syntax }: Use, reporter: Reporter): Advice {
  const { wanted, found } = fault;
  const isWord = /^[A-Za-z_]/.test(found);
  if (wanted === "filter") {
    const meant = FILTER_SYNONYMS.get(found) || reporter.nearest(found, Object.keys(FILTERS));
    return meant ? didYouMean(meant, fault) : { help: `the filters are ${listed(Object.keys(FILTERS), "and", 30)}` };
  }
  if (wanted === "literal" || wanted === "value" || wanted === "list") return literalAdvice(fault, isWord, reporter);
  if (wanted === "path" && /^\.\w/.test(found)) return didYouMean(found.slice(1), fault);
  if (wanted !== "end") return {};
  const last = syntax.filters.at(-1);
  const operator = OPERATOR_SYNONYMS.get(found);
  if (operator) return didYouMean(operator, fault);
  if (/^(&&|\|\||and|or)$/.test(found)) return { help: COMBINING };
  if (/^[-+*/]$/.test(found))
    return { help: "there is no arithmetic, but `| sum PATH` adds up a list, and `| concat` joins two" };
  if (found === ".") return { help: "an index is written `[0]`, and an unusual name `['a name']`" };
  return {
    help: last
      ? `it is written \`${FILTERS[last.name].usage}\``
      : `a reference selects and filters, and computes nothing; ${ESCAPE_HELP}`,
  };
}

function literalAdvice(fault: ReferenceFault, isWord: boolean, reporter: Reporter): Advice {
  if (/^['"]$/.test(fault.found)) return { help: "this string is not closed" };
  if (fault.found === "{") return { help: "write the selector without braces of its own" };
  if (fault.wanted !== "literal")
    return fault.found === "[" ? { help: "null already counts as the empty list, and `.length` tests for one" } : {};
  if (reporter.characterAt(fault.end) === ".")
    return { help: "a list in brackets holds only literals; `in` also takes one selector, with no brackets" };
  return isWord ? didYouMean(`'${fault.found}'`, fault) : {};
}
