// The messages and fixes for a phase, or a field of one, that a reference cannot read.
import { isName, type SegmentSyntax, type SelectorSyntax } from "../../grammar/reference.ts";
import { listed } from "../common/suggest.ts";
import type { Fix } from "../diagnostics/diagnostic.ts";
import { didYouMean, fix, IN_JSON, insert, type Reporter } from "../diagnostics/reporter.ts";
import { declares } from "../types/type.ts";
import { isEarlierField, type PhaseSymbol, type Use } from "./model.ts";
import { atLevelOf, ENDED_FIELDS, fieldNamesOf, relationOf } from "./visibility.ts";

export const ESCAPE_HELP = `for text, put a backslash before the brace${IN_JSON}`;

export function escapeFix(brace: number): Fix {
  return fix("Keep the braces as text", insert(brace, "\\\\"));
}

export function reportForward({ root }: SelectorSyntax, phase: PhaseSymbol, use: Use, reporter: Reporter): void {
  const own = atLevelOf(phase, use.phase) === phase;
  const repeat = phase.parent?.kind === "repeat" ? phase.parent.id : undefined;
  const usual = own
    ? "only `require` and `otherwise` may read their own phase"
    : "a phase reads only those before it, so move this one down";
  const message = own
    ? `\`${phase.id}\` cannot read itself before it has run`
    : `\`${phase.id}\` runs after this phase`;
  reporter.report("forward-reference", root, message, {
    help: repeat
      ? `to read it from the round before, put it in the block's \`return\`, and read \`{${repeat}.last}\``
      : usual,
    related: { span: own ? undefined : phase.declaration, message: "declared here" },
  });
}

export function reportHidden({ root }: SelectorSyntax, phase: PhaseSymbol, use: Use, reporter: Reporter): void {
  let block = phase;
  while (block.parent && relationOf(block, use) === "hidden") block = block.parent;
  reporter.report(
    "hidden-phase",
    root,
    `\`${phase.id}\` is inside the block of \`${block.id}\`, and cannot be read from outside it`,
    {
      help: `put what you need in the block's \`return\`, and read \`{${block.id}.${resultsOf(block)}}\``,
      related: { span: phase.declaration, message: "declared here" },
    },
  );
}

const OWN_SYNONYMS = new Map(
  Object.entries({ result: "last", previous: "last", index: "round", iteration: "round", round: "index" }),
);

export function reportOwnField(
  { root, segments: [first] }: SelectorSyntax,
  phase: PhaseSymbol,
  reporter: Reporter,
): void {
  const fields = fieldNamesOf(phase, "enclosing");
  const help = `in its own step, \`${phase.id}\` has ${listed(fields)}`;
  const field = first?.key;
  if (!first || typeof field !== "string") {
    reporter.report("bare-phase", root, `\`${phase.id}\` is a phase, not a value`, { help: `${help}; ${ESCAPE_HELP}` });
  } else if (isEarlierField(field) && !phase.ordered) {
    reporter.report(
      "forward-reference",
      root,
      `\`${phase.id}\` cannot read its own \`${field}\` while its items run at the same time`,
      {
        help: 'with `"concurrency": 1`, each item can read the results of those before it',
      },
    );
  } else {
    const synonym = OWN_SYNONYMS.get(field);
    const inResult = phase.ordered && declares(phase.earlier, field) ? `last.${field}` : undefined;
    const meant = inResult ?? fields.find((name) => name === synonym) ?? reporter.nearest(field, fields);
    const message = `\`${phase.id}\` has no field \`${field}\` while it runs`;
    reporter.report("unknown-field", first, message, meant ? renameSegment(meant, first, reporter) : { help });
  }
}

export function isBracketed({ start }: SegmentSyntax, reporter: Reporter): boolean {
  return reporter.characterAt(start) === "[";
}

/** There is no automatic fix where either name needs brackets. */
export function renameSegment(meant: string, segment: SegmentSyntax, reporter: Reporter) {
  const advice = didYouMean(meant, segment);
  return isBracketed(segment, reporter) || !meant.replaceAll("[]", "").split(".").every(isName)
    ? { help: advice.help }
    : advice;
}

export const resultsOf = ({ kind }: PhaseSymbol) => ({ single: "result", fanout: "results", repeat: "last" })[kind];

export function reportPhaseField(segment: SegmentSyntax, field: string, phase: PhaseSymbol, reporter: Reporter): void {
  const fields = ENDED_FIELDS[phase.kind];
  const inResult = declares(phase.result, field);
  const meant = inResult
    ? `${phase.kind === "fanout" ? "results[]" : resultsOf(phase)}.${field}`
    : /^(result|outputs?|value|text|answer)$/.test(field)
      ? resultsOf(phase)
      : reporter.nearest(field, fields);
  const inside = fieldNamesOf(phase, "enclosing").includes(field)
    ? `only its own step can read \`${field}\`; here `
    : "";
  const advice = meant ? renameSegment(meant, segment, reporter) : { help: `${inside}it has ${listed(fields)}` };
  reporter.report("unknown-field", segment, `the phase \`${phase.id}\` has no field \`${field}\``, advice);
}
