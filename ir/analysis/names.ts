// Resolves the root of a selector, and the field of a phase or the parameter that follows it.

import { isName, printSegments, type SegmentSyntax, type SelectorSyntax } from "../../grammar/reference.ts";
import type { Span, StringNode } from "../../grammar/tree.ts";
import { PHASE_FIELDS, RESERVED_ROOTS } from "../../grammar/vocabulary.ts";
import { listed } from "../common/suggest.ts";
import type { Fix } from "../diagnostics/diagnostic.ts";
import { didYouMean, fix, insert, type Reporter, replace } from "../diagnostics/reporter.ts";
import { phaseField } from "../types/built-in.ts";
import { Demand } from "../types/demand.ts";
import { declares, objectOf, type Type, typeOf, UNKNOWN } from "../types/type.ts";
import type { Parameter, PhaseSymbol, Read, ReferencePosition, Scope, Use } from "./model.ts";

/** The resolved start of a selector, from which its other segments are typed. */
export interface Origin {
  root: Read["root"];
  field?: string | undefined;
  type: Type;
  /** How many segments were resolved with the root. */
  taken: number;
}

export const ESCAPE_HELP = "for text, put a backslash before the brace, which in JSON is `\\\\{`";

export function escapeFix(brace: number): Fix {
  return fix("Keep the braces as text", insert(brace, "\\\\"));
}

export function untypedParameter(name: string, declaration?: StringNode): Parameter {
  const demand = new Demand();
  return {
    name,
    declaration,
    mentions: [],
    type: typeOf({ kind: "unknown", demand }),
    schema: demand,
    default: undefined,
  };
}

/** A mistaken name is resolved to the one that was probably meant, so that it does not also look unused. */
export function resolve(selector: SelectorSyntax, use: Use, scope: Scope, reporter: Reporter): Origin | undefined {
  const { name } = selector.root;
  if (name === "args") return resolveArgument(selector, scope, reporter);
  // A phase with the reserved id has its own error.
  if (name === "item") return scope.phases.has(name) ? undefined : resolveItem(selector, use, reporter);
  const phase = scope.phases.get(name);
  if (!phase) return reportUnknown(selector, use, scope, reporter);
  if (isVisible(phase, use)) return resolveField(selector, phase, reporter);
  const own = phase === use.phase;
  const message = own ? `\`${name}\` cannot read itself before it has run` : `\`${name}\` runs after this phase`;
  reporter.report("forward-reference", selector.root, message, {
    help: own ? "only `require` may read its own phase" : "a phase reads only those before it, so move this one down",
    related: { span: own ? undefined : phase.declaration, message: "declared here" },
  });
  scope.reporter.incomplete = true;
  return undefined;
}

export function isVisible({ index }: PhaseSymbol, { phase, key }: ReferencePosition): boolean {
  return !phase || index < phase.index || (index === phase.index && key === "require");
}

/** Absent where there is no `item`. */
export function itemAt({ phase, key }: ReferencePosition): Type | undefined {
  return key === "over" || key === "when" || key === "require" ? undefined : phase?.item;
}

function resolveItem({ root }: SelectorSyntax, use: Use, reporter: Reporter): Origin | undefined {
  const type = itemAt(use);
  if (type) return { root: "item", type, taken: 0 };
  const single = use.phase?.kind === "single";
  const help = single
    ? 'to run the step for each of several items, make the phase a `"fanout"` with `over`'
    : "to choose among items, filter `over` with `| where`; later, `completed[].item` gives them";
  const message = `there is no \`item\` in ${single ? "a single phase" : `\`${use.key}\``}`;
  reporter.report("item-out-of-scope", root, message, { help });
  return undefined;
}

function resolveArgument({ root, segments: [first] }: SelectorSyntax, scope: Scope, reporter: Reporter): Origin {
  const { parameters, implicitParameters, types } = scope;
  const whole = () => objectOf([...parameters.values()].map(({ name, type }) => [name, type]));
  if (typeof first?.key !== "string")
    return { root: "args", type: implicitParameters && !first ? UNKNOWN : whole(), taken: 0 };
  types?.set(root, whole());
  const name = first.key;
  if (implicitParameters && !parameters.has(name)) parameters.set(name, untypedParameter(name));
  const parameter = parameters.get(name);
  parameter?.mentions.push(nameSpan(first, reporter));
  if (parameter) return { root: "args", field: name, type: parameter.type, taken: 1 };
  const meant = reporter.nearest(name, parameters.keys());
  const others = listed(reporter.candidates(parameters.keys()));
  const help = `add it to \`args.params\`${others && `, which has ${others}`}`;
  const advice = meant ? renameSegment(meant, first, reporter) : { help };
  reporter.report("undeclared-argument", first, `there is no parameter \`${name}\``, advice);
  return { root: "args", field: meant, type: UNKNOWN, taken: 1 };
}

function isBracketed({ start }: SegmentSyntax, { text }: Reporter): boolean {
  return text[start] === "[";
}

function nameSpan(segment: SegmentSyntax, reporter: Reporter): Span {
  const margin = isBracketed(segment, reporter) ? (reporter.text[segment.start + 1] === "\\" ? 3 : 2) : 0;
  return { start: segment.start + margin, end: segment.end - margin };
}

/** There is no automatic fix where either name needs brackets. */
export function renameSegment(meant: string, segment: SegmentSyntax, reporter: Reporter) {
  const advice = didYouMean(meant, segment);
  return isBracketed(segment, reporter) || !meant.replaceAll("[]", "").split(".").every(isName)
    ? { help: advice.help }
    : advice;
}

const resultsOf = ({ kind }: PhaseSymbol) => (kind === "single" ? "result" : "results");

function resolveField({ root, segments }: SelectorSyntax, phase: PhaseSymbol, reporter: Reporter): Origin {
  const [first, second] = segments;
  const mistaken = { root: phase, type: UNKNOWN, taken: segments.length };
  const field = first?.key;
  if (!first || typeof field !== "string") {
    const meant = `${phase.id}.${resultsOf(phase)}`;
    reporter.report("bare-phase", root, `\`${phase.id}\` is a phase, not a value`, {
      help: `read ${listed([meant, `${phase.id}.completed`, `${phase.id}.failures`], "or")}; ${ESCAPE_HELP}`,
    });
    return mistaken;
  }
  const type = phaseField(phase, field);
  if (!type) reportPhaseField(first, field, phase, reporter);
  else if (field === "result" && phase.kind === "fanout") {
    const meant = typeof second?.key === "string" ? "results[]" : "results";
    reporter.report("result-of-fanout", first, `\`${phase.id}\` is a fan-out, so it has no single \`result\``, {
      ...renameSegment(meant, first, reporter),
      related: { span: phase.declaration, message: "this phase has a result for each item" },
    });
  } else if (field === "results" && phase.kind === "single" && second && declares(phase.result, `${second.key}`)) {
    const message = `\`${phase.id}.results\` is a list of one, so it has no field \`${second?.key}\``;
    reporter.report("not-an-object", first, message, renameSegment("result", first, reporter));
  } else return { root: phase, field, type, taken: 1 };
  return mistaken;
}

function reportPhaseField(segment: SegmentSyntax, field: string, phase: PhaseSymbol, reporter: Reporter): void {
  const fields = Object.keys(PHASE_FIELDS).filter((name) => name !== "result" || phase.kind === "single");
  const inResult = declares(phase.result, field);
  const meant = inResult
    ? `${phase.kind === "single" ? "result" : "results[]"}.${field}`
    : /^(outputs?|value|text|answer)$/.test(field)
      ? resultsOf(phase)
      : reporter.nearest(field, fields);
  const advice = meant ? renameSegment(meant, segment, reporter) : { help: `it has ${listed(fields)}` };
  reporter.report("unknown-field", segment, `the phase \`${phase.id}\` has no field \`${field}\``, advice);
}

function reportUnknown(selector: SelectorSyntax, use: Use, scope: Scope, reporter: Reporter): Origin | undefined {
  const { root, segments } = selector;
  const { name } = root;
  const ofPhase = Object.hasOwn(PHASE_FIELDS, String(segments[0]?.key));
  const visible = reporter
    .candidates(scope.phases.values())
    .filter((phase) => isVisible(phase, use))
    .sort((a, b) => a.index - b.index);
  const meant = ofPhase
    ? reporter.nearest(
        name,
        visible.map(({ id }) => id),
      )
    : (qualified(name, use, scope) ?? reporter.nearest(name, [...RESERVED_ROOTS, ...visible.map(({ id }) => id)]));
  const rename = (text: string) => fix(`Change to \`${text}\``, replace(root, text));
  const known = visible.length > 0 ? `the phases before this one are ${listed(visible.map(({ id }) => id))}` : "";
  const lead = meant
    ? `did you mean \`${meant}${printSegments(segments)}\`? Or, `
    : ofPhase && known
      ? `${known}; `
      : "";
  // With two fixes neither is applied unasked, which is right where the braces may well be quoted code.
  const inText = ofPhase || selector !== use.syntax.selector ? [] : [escapeFix(use.syntax.start)];
  const fixes = meant ? [rename(meant), ...inText] : inText.flatMap((keep) => [rename(`args.${name}`), keep]);
  const message = ofPhase ? `there is no phase \`${name}\`` : `\`${name}\` is not \`args\`, \`item\` or a phase`;
  reporter.report("unknown-name", root, message, { help: lead + ESCAPE_HELP, fixes });
  const [owner = "", field] = meant?.split(".") ?? [];
  const target = owner === "args" || owner === "item" ? owner : scope.phases.get(owner);
  if (!target && ofPhase) scope.reporter.incomplete = true;
  return target && { root: target, field, type: UNKNOWN, taken: segments.length };
}

function qualified(name: string, position: ReferencePosition, scope: Scope): string | undefined {
  if (scope.parameters.has(name)) return `args.${name}`;
  return declares(itemAt(position) ?? UNKNOWN, name) ? `item.${name}` : undefined;
}
