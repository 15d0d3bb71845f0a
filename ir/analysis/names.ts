// Resolves the root of a selector, and the field of a phase or the parameter that follows it.

import { printSegments, type SegmentSyntax, type SelectorSyntax } from "../../grammar/reference.ts";
import type { Span } from "../../grammar/tree.ts";
import { FILTERS, RESERVED_ROOTS } from "../../grammar/vocabulary.ts";
import { listed } from "../common/suggest.ts";
import type { Fix } from "../diagnostics/diagnostic.ts";
import { type Advice, didYouMean, fix, type Reporter, replace } from "../diagnostics/reporter.ts";
import { declares, objectOf, type Type, UNKNOWN } from "../types/type.ts";
import type { PhaseSymbol, Read, ReferencePosition, Scope, Use } from "./model.ts";
import {
  ESCAPE_HELP,
  escapeFix,
  isBracketed,
  renameSegment,
  reportForward,
  reportHidden,
  reportOwnField,
  reportPhaseField,
  resultsOf,
} from "./name-errors.ts";
import { newParameter } from "./parameters.ts";
import { ENDED_FIELDS, fanoutAround, fieldNamesOf, isVisible, itemAt, relationOf, typeOfField } from "./visibility.ts";

/** The resolved start of a selector, from which its other segments are typed. */
export interface Origin extends Pick<Read, "root" | "of"> {
  field?: string | undefined;
  type: Type;
  /** How many segments were resolved with the root. */
  taken: number;
}

/** A mistaken name is resolved to the one that was probably meant, so that it does not also look unused. */
export function resolve(selector: SelectorSyntax, use: Use, scope: Scope, reporter: Reporter): Origin | undefined {
  const { name } = selector.root;
  if (name === "args") return resolveArgument(selector, scope, reporter);
  // A phase with the reserved id has its own error.
  if (name === "item" && scope.phases.has(name)) return undefined;
  const variable = use.variables?.findLast((each) => each.name === name);
  if (!scope.trial) variable?.mentions.push(selector.root);
  if (variable) return { root: "variable", type: variable.type, taken: 0 };
  if (name === "item") return resolveItem(selector, use, reporter);
  const phase = scope.phases.get(name);
  if (!phase && selector.segments.length === 0 && isValueOperand(selector, use) && !qualified(name, use, scope)) {
    reporter.report(
      "unknown-name",
      selector.root,
      `\`${name}\` is not \`args\`, \`item\` or a phase`,
      didYouMean(`'${name}'`, selector.root),
    );
    return undefined;
  }
  if (!phase) return reportUnknown(selector, use, scope, reporter);
  const relation = relationOf(phase, use);
  if (relation === "ended") return resolveField(selector, phase, reporter);
  const origin = relation === "enclosing" ? resolveOwnField(selector, phase) : undefined;
  if (origin) return origin;
  if (relation === "hidden") reportHidden(selector, phase, use, reporter);
  else if (relation === "enclosing" && phase.kind !== "single") reportOwnField(selector, phase, reporter);
  else reportForward(selector, phase, use, reporter);
  scope.reporter.incomplete = true;
  return undefined;
}

function resolveOwnField({ segments: [first] }: SelectorSyntax, phase: PhaseSymbol): Origin | undefined {
  const field = fieldNamesOf(phase, "enclosing").find((name) => name === first?.key);
  if (!field) return undefined;
  return {
    root: field === "item" ? "item" : "own",
    of: phase,
    field,
    type: typeOfField(phase, "enclosing", field),
    taken: 1,
  };
}

function resolveItem({ root }: SelectorSyntax, use: Use, reporter: Reporter): Origin | undefined {
  const of = fanoutAround(use);
  if (of) return { root: "item", of, type: of.item ?? UNKNOWN, taken: 0 };
  const element = use.variables?.at(-1)?.name;
  if (element) {
    reporter.report(
      "item-out-of-scope",
      root,
      `there is no \`item\` here, and the element is \`${element}\``,
      didYouMean(element, root),
    );
    return undefined;
  }
  const [where, help] = {
    single: ["a single phase", 'to run the step for each of several items, make the phase a `"fanout"` with `over`'],
    repeat: ["a repeat", `its step can read \`{${use.phase?.id}.round}\` and \`{${use.phase?.id}.last}\``],
    fanout: [
      `\`${use.key}\``,
      "to choose among items, filter `over` with `| where`; later, `completed[].item` gives them",
    ],
  }[use.phase?.kind ?? "fanout"];
  reporter.report("item-out-of-scope", root, `there is no \`item\` in ${where}`, { help });
  return undefined;
}

function resolveArgument({ root, segments: [first] }: SelectorSyntax, scope: Scope, reporter: Reporter): Origin {
  const { parameters, implicitParameters, types } = scope;
  const whole = () => objectOf([...parameters.values()].map(({ name, type }) => [name, type]));
  if (typeof first?.key !== "string")
    return { root: "args", type: implicitParameters && !first ? UNKNOWN : whole(), taken: 0 };
  types?.set(root, whole());
  const name = first.key;
  if (implicitParameters && !parameters.has(name)) parameters.set(name, newParameter(name, undefined));
  const parameter = parameters.get(name);
  if (!scope.trial) parameter?.mentions.push(nameSpan(first, reporter));
  if (parameter) return { root: "args", field: name, type: parameter.type, taken: 1 };
  const meant = reporter.nearest(name, parameters.keys());
  const others = listed(reporter.candidates(parameters.keys()));
  const help = `add it to \`args.params\`${others && `, which has ${others}`}`;
  const advice = meant ? renameSegment(meant, first, reporter) : { help };
  reporter.report("undeclared-argument", first, `there is no parameter \`${name}\``, advice);
  return { root: "args", field: meant, type: UNKNOWN, taken: 1 };
}

function nameSpan(segment: SegmentSyntax, reporter: Reporter): Span {
  const margin = isBracketed(segment, reporter) ? (reporter.characterAt(segment.start + 1) === "\\" ? 3 : 2) : 0;
  return { start: segment.start + margin, end: segment.end - margin };
}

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
  if (field === "result" && phase.kind === "fanout") {
    const meant = typeof second?.key === "string" ? "results[]" : "results";
    reporter.report("result-of-fanout", first, `\`${phase.id}\` is a fan-out, so it has no single \`result\``, {
      ...renameSegment(meant, first, reporter),
      related: { span: phase.declaration, message: "this phase has a result for each item" },
    });
  } else if (!ENDED_FIELDS[phase.kind].includes(field)) reportPhaseField(first, field, phase, reporter);
  else if (field === "results" && phase.kind === "single" && second && declares(phase.result, `${second.key}`)) {
    const message = `\`${phase.id}.results\` is a list of one, so it has no field \`${second?.key}\``;
    reporter.report("not-an-object", first, message, renameSegment("result", first, reporter));
  } else return { root: phase, field, type: typeOfField(phase, "ended", field), taken: 1 };
  return mistaken;
}

function reportUnknown(selector: SelectorSyntax, use: Use, scope: Scope, reporter: Reporter): Origin | undefined {
  const { root, segments } = selector;
  const { name } = root;
  const elsewhere = reporter
    .candidates(scope.variables)
    .findLast((each) => each.name === name && each.phase === use.phase);
  if (elsewhere) {
    reporter.report("unknown-name", root, `\`${name}\` exists only in the \`lines\` of its \`each\``, {
      related: { span: elsewhere.declaration, message: "declared here" },
    });
    return undefined;
  }
  const ofPhase = readsPhaseField(selector);
  const visible = reporter
    .candidates(scope.phases.values())
    .filter((phase) => isVisible(phase, use))
    .sort((a, b) => a.index - b.index);
  const meant = ofPhase
    ? reporter.nearest(
        name,
        visible.map(({ id }) => id),
      )
    : (qualified(name, use, scope) ??
      reporter.nearest(name, [
        ...RESERVED_ROOTS,
        ...(use.variables ?? []).map((each) => each.name),
        ...visible.map(({ id }) => id),
      ]));
  const isInText = !ofPhase && selector === use.syntax.selector;
  if (isInText && !meant && scope.placeholders && mayBePasted(use)) {
    scope.placeholders.push(use);
    return undefined;
  }
  const message = ofPhase ? `there is no phase \`${name}\`` : `\`${name}\` is not \`args\`, \`item\` or a phase`;
  const keep = isInText ? [escapeFix(use.syntax.start)] : [];
  reporter.report("unknown-name", root, message, unknownNameAdvice(selector, meant, ofPhase ? visible : [], keep));
  const [owner = "", field] = meant?.split(".") ?? [];
  const target = owner === "args" || owner === "item" ? owner : scope.phases.get(owner);
  if (!target && ofPhase) scope.reporter.incomplete = true;
  if (typeof target === "object" && relationOf(target, use) === "enclosing") {
    return { root: "own", of: target, field, type: UNKNOWN, taken: segments.length };
  }
  return (
    target && {
      root: target,
      of: target === "item" ? fanoutAround(use) : undefined,
      field,
      type: UNKNOWN,
      taken: segments.length,
    }
  );
}

/** A string that is nothing but a reference was meant as one. */
function mayBePasted({ key, inLine, node, syntax }: Use): boolean {
  return ["prompt", "ask", "stdin"].includes(key) && (inLine || node.value.length > syntax.end - syntax.start);
}

/** With two fixes neither is applied unasked, which is right where the braces may well be quoted code. */
function unknownNameAdvice(
  { root, segments }: SelectorSyntax,
  meant: string | undefined,
  phases: PhaseSymbol[],
  keep: Fix[],
): Advice {
  const rename = (text: string) => fix(`Change to \`${text}\``, replace(root, text));
  if (meant)
    return {
      help: `did you mean \`${meant}${printSegments(segments)}\`? Or, ${ESCAPE_HELP}`,
      fixes: [rename(meant), ...keep],
    };
  const known = phases.length > 0 ? `the phases before this one are ${listed(phases.map(({ id }) => id))}; ` : "";
  return { help: known + ESCAPE_HELP, fixes: keep.flatMap((text) => [rename(`args.${root.name}`), text]) };
}

/** Whether the selector goes on as that of a phase would. */
export function readsPhaseField({ segments: [first] }: SelectorSyntax): boolean {
  return /^(results?|completed|failures)$/.test(String(first?.key));
}

/** Whether a literal could stand in its place. */
function isValueOperand(selector: SelectorSyntax, { syntax: { test, filters } }: Use): boolean {
  const tests = [test, ...filters.flatMap((filter) => [filter.test, filter.resultTest])];
  const compared = tests.some((each) => each?.selector === selector && !each.operator.endsWith("in"));
  return compared || filters.some((filter) => filter.selector === selector && FILTERS[filter.name].takes === "value");
}

function qualified(name: string, position: ReferencePosition, scope: Scope): string | undefined {
  if (scope.parameters.has(name)) return `args.${name}`;
  const element = position.variables?.findLast(({ type }) => declares(type, name));
  if (element || declares(itemAt(position) ?? UNKNOWN, name)) return `${element?.name ?? "item"}.${name}`;
  for (let at = position.phase; at; at = at.parent) {
    if (relationOf(at, position) === "enclosing" && fieldNamesOf(at, "enclosing").includes(name))
      return `${at.id}.${name}`;
  }
  return undefined;
}
