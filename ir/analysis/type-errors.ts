// The messages and fixes for a reference that does not fit its type.

import { type LiteralSyntax, type Operator, printLiteral, type SegmentSyntax } from "../../grammar/reference.ts";
import type { Span } from "../../grammar/tree.ts";
import { listed } from "../common/suggest.ts";
import { type Advice, didYouMean, fix, insert, type Reporter, replace } from "../diagnostics/reporter.ts";
import { describeType, printType } from "../types/print.ts";
import { admits, declares, described, fieldNames, has, isScalar, type Type, typeOf } from "../types/type.ts";
import { renameSegment } from "./name-errors.ts";
import type { Origin } from "./names.ts";

/** What a message calls the value. Worked out only when there is a message. */
export type Subject = () => string;

export const AN_ELEMENT = "an element of this list";

const NEEDS_SCHEMA = "a step without a `schema` gives its child's final text; give it one to get structured results";

function isProse(type: Type): boolean {
  return described(type).every((variant) => variant.kind === "string" && variant.prose);
}

function fieldsOf(type: Type): [string, Type][] {
  return type.variants.flatMap((variant) => (variant.kind === "object" ? [...variant.fields] : []));
}

export function reportNoField(
  type: Type,
  at: SegmentSyntax,
  name: string,
  subject: Subject,
  reporter: Reporter,
  origin?: Origin,
): void {
  if (!has(type, "object")) {
    const message = `${subject()} is ${describeType(type)}, so it has no field \`${name}\``;
    const advice = has(type, "list") ? fieldOfListAdvice(type, at, name, reporter, origin) : {};
    reporter.report("not-an-object", at, message, isProse(type) ? { help: NEEDS_SCHEMA } : advice);
    return;
  }
  const advice = reporter.advise(() => unknownFieldAdvice(type, at, name, subject, reporter));
  reporter.report("unknown-field", at, `${subject()} has no field \`${name}\``, advice);
}

function unknownFieldAdvice(type: Type, at: SegmentSyntax, name: string, subject: Subject, reporter: Reporter): Advice {
  const names = fieldNames(type);
  const near = reporter.nearest(name, names);
  const outer = fieldsOf(type).find(([, field]) => declares(field, name))?.[0];
  const meant = outer === undefined ? near : `${outer}.${name}`;
  if (meant) return renameSegment(meant, at, reporter);
  const help = names.length > 0 ? `it has ${listed(names)}` : "its schema declares no fields";
  return {
    help: name === "item" && subject() === AN_ELEMENT ? `a filter's path starts from the element; ${help}` : help,
  };
}

/** `origin` is given when the list is an item or a result itself, where the mistake is more likely in what made it. */
function fieldOfListAdvice(type: Type, at: SegmentSyntax, name: string, reporter: Reporter, origin?: Origin): Advice {
  const elements = typeOf(
    ...type.variants.flatMap((variant) => (variant.kind === "list" ? variant.element.variants : [])),
  );
  const inElements = declares(elements, name);
  if (!inElements && /^(len|count|size)$/.test(name)) return renameSegment("length", at, reporter);
  if (described(elements).length > 0 && isProse(elements)) return { help: NEEDS_SCHEMA };
  const phase = typeof origin?.root === "object" ? origin.root : origin?.of;
  const inner = origin?.field === "result" || origin?.field === "last" ? phase?.returnsResultsOf : undefined;
  if (inElements && inner?.kind === "single") {
    return {
      help: `without \`return\`, a block gives the list \`${inner.id}.results\`; give it \`"return": "{${inner.id}.result}"\``,
    };
  }
  const overEnd = origin?.root === "item" ? phase?.overEnd : undefined;
  if (inElements && overEnd) {
    // A replacement, so that the same fix from several references is applied once.
    const flatten = fix("Add `[]` to `over`", replace(overEnd, `${reporter.source(overEnd)}[]`));
    return {
      help: "`over` is a list of lists; end it with `[]` for one item for each element",
      fixes: [flatten],
      related: { span: overEnd, message: "each of these is a list" },
    };
  }
  if (reporter.characterAt(at.start - 1) === " ")
    return { help: "this is a list of lists; end the selector with `[]` to make one list of it" };
  const fixes =
    inElements && reporter.characterAt(at.start - 1) === "."
      ? [fix("Read it from each element", insert(at.start - 1, "[]"))]
      : [];
  return { help: "`[]` goes on with each element, and `[0]` with the first", fixes };
}

export function reportNoList(type: Type, at: Span, subject: Subject, reporter: Reporter): void {
  const lists = fieldsOf(type).flatMap(([name, field]) => (has(field, "list") ? [name] : []));
  const output = subject().endsWith(".stdout`")
    ? "a command's `lines` is the list of the lines in its `stdout`"
    : undefined;
  const help = lists.length > 0 ? `it has a list in ${listed(lists)}` : output;
  reporter.report("not-a-list", at, `${subject()} is ${describeType(type)}, not a list`, {
    help: isProse(type) ? NEEDS_SCHEMA : help,
  });
}

export function reportNoNumber(type: Type, at: Span, subject: Subject, reporter: Reporter): void {
  const numbers = fieldsOf(type).flatMap(([name, field]) => (has(field, "number") ? [name] : []));
  const inner = has(type, "list") ? "`[]` goes on with each of its elements" : undefined;
  reporter.report("not-a-number", at, `${subject()} is ${describeType(type)}, not a number`, {
    help: numbers.length > 0 ? `it has a number in ${listed(numbers)}` : isProse(type) ? NEEDS_SCHEMA : inner,
  });
}

export function isOrdering(operator: Operator): boolean {
  return operator[0] === "<" || operator[0] === ">";
}

/** For a test whose right side is a selector. */
export function reportMismatch(
  { left, right, operator, at }: { left: Type; right: Type; operator: Operator; at: Span },
  subject: Subject,
  other: Subject,
  reporter: Reporter,
): void {
  const theirs = operator.endsWith("in") ? `each element of ${other()}` : other();
  const verdict = isOrdering(operator) ? "cannot be put in order" : "are never equal";
  const message = `${subject()} is ${describeType(left)} and ${theirs} is ${describeType(right)}, so they ${verdict}`;
  const fields = [...fieldNames(left), ...fieldNames(right)];
  const lists = has(right, "list")
    ? "`in` tests for an element of a list, and `[]` makes one list of several"
    : undefined;
  reporter.report("impossible-comparison", at, message, {
    help: fields.length > 0 ? `compare a field of the object: ${listed(fields, "or")}` : lists,
  });
}

export function reportComparison(
  type: Type,
  operator: Operator,
  literal: LiteralSyntax,
  subject: Subject,
  reporter: Reporter,
): void {
  const written = printLiteral(literal.value);
  const ordered = isOrdering(operator);
  const sameKind = described(type).some(({ kind }) => kind === typeof literal.value);
  const claim = ordered ? `cannot be put in order with ${written}` : `is never ${written}`;
  const message = sameKind ? `${subject()} ${claim}` : `${subject()} is ${describeType(type)}, so it ${claim}`;
  const advice = ordered && literal.value === null ? { help: "test for a missing value with `== null`" } : undefined;
  reporter.report(
    "impossible-comparison",
    literal,
    message,
    advice ?? reporter.advise(() => comparisonAdvice(type, literal, reporter)),
  );
}

function comparisonAdvice(type: Type, literal: LiteralSyntax, reporter: Reporter): Advice {
  if (has(type, "list")) return { help: "test the elements with `| any` or `| all`, or their number with `.length`" };
  if (has(type, "object")) return { help: `compare one of its fields: ${listed(fieldNames(type), "or")}` };
  const text = String(literal.value);
  const values = type.variants.flatMap((variant) => (isScalar(variant) ? [...(variant.values ?? [])] : []));
  const near = reporter.nearest(
    text,
    values.filter((value) => typeof value === "string"),
  );
  const readings = [text === "true" || text === "false" ? text === "true" : Number(text || NaN), text, near];
  const meant = readings.find(
    (value) => value !== undefined && !Number.isNaN(value) && type.variants.some((variant) => admits(variant, value)),
  );
  if (meant !== undefined) return didYouMean(printLiteral(meant), literal);
  return { help: `its type is \`${printType(typeOf(...described(type)))}\`` };
}
