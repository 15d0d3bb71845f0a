import {
  type LiteralSyntax,
  printSegments,
  printSelector,
  type SegmentSyntax,
  type SelectorSyntax,
  type TestSyntax,
} from "../../grammar/reference.ts";
import type { Span } from "../../grammar/tree.ts";
import type { Advice, Reporter } from "../diagnostics/reporter.ts";
import { EACH, type Path } from "../plan/plan.ts";
import { below } from "../types/argument-source.ts";
import type { Demand, DemandedKind } from "../types/demand.ts";
import { nounOf } from "../types/print.ts";
import {
  admits,
  BOOLEAN,
  described,
  fieldOf,
  has,
  INTEGER,
  isScalar,
  type List,
  listOf,
  mayBeNull,
  NULL,
  nullable,
  OTHER,
  type ScalarType,
  type Type,
  typeOf,
  UNKNOWN,
  type UnknownType,
  union,
  type Variant,
  withoutNull,
} from "../types/type.ts";
import type { Typed } from "./model.ts";
import type { Origin } from "./names.ts";
import {
  AN_ELEMENT,
  isOrdering,
  reportComparison,
  reportMismatch,
  reportNoField,
  reportNoList,
  type Subject,
} from "./type-errors.ts";

/** Resolves a selector of the reference, and gives its type. */
export type Select = (selector: SelectorSyntax) => Type;

export const ANY_LIST: List = { element: UNKNOWN, min: 0, max: Infinity };

/** Does to types what the evaluator does to values, for one reference. After an error it goes on with `unknown`. */
export class Typer {
  /** Only some branches of a union fit the reference, so in a run a value of another branch must give null, not an error. */
  lenient = false;
  judgesProse = false;
  /** The segments `.length` that measure a list or a text. */
  lengths: Set<SegmentSyntax> | undefined;
  /** The start of the latest selector, and the segment after it. */
  start: { origin: Origin; next: SegmentSyntax | undefined } | undefined;
  readonly reporter: Reporter;
  readonly #types: Map<Typed, Type> | undefined;

  constructor(reporter: Reporter, types?: Map<Typed, Type>) {
    this.reporter = reporter;
    this.#types = types;
  }

  note(node: Typed, type: Type): Type {
    this.#types?.set(node, type);
    return type;
  }

  /** Without a `root`, the segments are a filter's path. */
  follow(start: Type, segments: SegmentSyntax[], root?: string, from = 0): Type {
    let type = start;
    let spread: { min: number; max: number } | undefined;
    for (let index = from; index < segments.length; index++) {
      const segment = segments[index] as SegmentSyntax;
      const subject = () => nameOf(root, segments.slice(0, index));
      if (typeof segment.key === "string") type = this.#field(type, segment, segment.key, subject);
      else {
        const { element, min, max } = this.list(type, segment, subject);
        type = segment.key === null ? element : nullable(element);
        if (segment.key === null) spread = { min: min * (spread?.min ?? 1), max: max * (spread?.max ?? 1) || 0 };
      }
      this.note(segment, type);
    }
    return spread ? listOf(withoutNull(type), mayBeNull(type) ? 0 : spread.min, spread.max) : type;
  }

  list(type: Type, at: Span, subject: Subject): List {
    const lists: List[] = [];
    for (const variant of type.variants) {
      if (variant.kind === "list") lists.push(variant);
      if (variant.kind === "unknown")
        lists.push({ ...ANY_LIST, element: part(variant, EACH, this.#demand(variant, "array", at)?.element()) });
    }
    const [only] = lists;
    if (only && type.variants.length === 1) return only;
    const misfits = described(type).length - lists.length;
    if (!only && misfits > 0) {
      reportNoList(type, at, subject, this.reporter);
      return ANY_LIST;
    }
    if (type.variants.some((variant) => mayBe(variant, "list"))) lists.push({ ...ANY_LIST, element: OTHER });
    this.lenient ||= misfits > 0 || has(type, "other");
    return {
      element: union(lists.map(({ element }) => element)),
      min:
        !only || misfits > 0 || mayBeNull(type) ? 0 : lists.reduce((least, { min }) => Math.min(least, min), Infinity),
      max: lists.reduce((most, { max }) => Math.max(most, max), 0),
    };
  }

  #field(type: Type, segment: SegmentSyntax, name: string, subject: Subject): Type {
    if (name === "length" && isMeasured(type)) return this.#length(type, segment);
    const results: Type[] = [];
    let fits = false;
    for (const variant of type.variants) {
      const field = this.#fieldOf(variant, name, segment);
      fits ||= field !== undefined;
      // A branch that does not declare the field may still hold it, with any value.
      results.push(field ?? (variant.kind === "object" || mayBe(variant, "object") ? nullable(OTHER) : NULL));
      this.lenient ||= !field && variant.kind !== "null" && variant.kind !== "object";
    }
    if (fits || described(type).length === 0) return union(results);
    reportNoField(
      type,
      segment,
      name,
      subject,
      this.reporter,
      this.start?.next === segment ? this.start.origin : undefined,
    );
    return UNKNOWN;
  }

  #length(type: Type, segment: SegmentSyntax): Type {
    this.lengths = (this.lengths ?? new Set()).add(segment);
    const lengthOf = (variant: Variant): Type => {
      if (variant.kind === "list" || variant.kind === "string") return INTEGER;
      this.lenient ||= isScalar(variant) || variant.kind === "other";
      if (variant.kind !== "unknown")
        return variant.kind === "object" || variant.kind === "other" ? nullable(OTHER) : NULL;
      const demand = variant.demand?.settled ? undefined : variant.demand;
      return demand?.kind && demand.kind.name !== "object"
        ? nullable(INTEGER)
        : part(variant, "length", demand?.field("length"));
    };
    return union(type.variants.map(lengthOf));
  }

  /** Whether some value of the type has one of these kinds. A parameter without a schema must have the first, if it is the only one. */
  expect(type: Type, kinds: Variant["kind"][], at: Span): boolean {
    const variants = described(type);
    const [only, another] = kinds;
    const demanded = !another && (only === "string" || only === "number" || only === "boolean") ? only : undefined;
    for (const variant of variants) if (demanded && variant.kind === "unknown") this.#demand(variant, demanded, at);
    const fitting = variants.filter(({ kind }) => kinds.includes(kind) || kind === "unknown");
    this.lenient ||= fitting.length < variants.length || has(type, "other");
    return fitting.length > 0 || variants.length === 0;
  }

  #fieldOf(variant: Variant, name: string, at: Span): Type | undefined {
    if (variant.kind === "unknown") return part(variant, name, this.#demand(variant, "object", at)?.field(name));
    if (variant.kind === "object" && variant.fieldsRead?.has(name) === false && variant.fields.has(name))
      variant.fieldsRead.set(name, at);
    return variant.kind === "object" ? fieldOf(variant, name) : undefined;
  }

  /** After `[]` the test goes on with each element. */
  test(type: Type, test: TestSyntax | undefined, segments: SegmentSyntax[], subject: Subject, select: Select): Type {
    if (!test) return type;
    const [list] = type.variants;
    const each = list?.kind === "list" && segments.some(({ key }) => key === null) ? list : undefined;
    const tested = each?.element ?? type;
    for (const literal of test.literals) this.compare(tested, test.operator, literal, subject);
    if (test.selector) this.#compareWith(tested, test, test.selector, subject, select(test.selector));
    return each ? listOf(BOOLEAN, each.min, each.max) : BOOLEAN;
  }

  compare(type: Type, operator: TestSyntax["operator"], literal: LiteralSyntax, subject: Subject): void {
    const kind = typeof literal.value;
    const orders = () =>
      (kind === "string" || kind === "number" || kind === "boolean") && this.expect(type, [kind], literal);
    if (!(isOrdering(operator) ? orders() : this.#equals(type, literal)))
      reportComparison(type, operator, literal, subject, this.reporter);
    this.judgesProse ||= kind === "string" && mayBeProse(type);
  }

  #equals(type: Type, { value }: LiteralSyntax): boolean {
    const variants = described(type);
    noteCompared(type, [value === null ? "null" : typeof value]);
    return value === null || variants.length === 0 || variants.some((variant) => admits(variant, value));
  }

  /** Only the kinds of the two sides are compared, since two lists of literals may well have none in common. */
  #compareWith(left: Type, { operator }: TestSyntax, selector: SelectorSyntax, subject: Subject, given: Type): void {
    const at = { start: selector.root.start, end: (selector.segments.at(-1) ?? selector.root).end };
    const name = () => `\`${printSelector(selector)}\``;
    const right = operator.endsWith("in") ? this.list(given, at, name).element : given;
    const [ours, theirs] = [described(left), described(right)];
    const meets = (a: Variant, b: Variant) => a.kind === b.kind || a.kind === "unknown" || b.kind === "unknown";
    let fits = ours.length === 0 || theirs.length === 0 || ours.some((a) => theirs.some((b) => meets(a, b)));
    if (isOrdering(operator)) {
      const kinds = [...new Set([...scalarKinds(left), ...scalarKinds(right)])];
      this.lenient ||= kinds.length > 1;
      fits &&= this.expect(left, kinds, at) && this.expect(right, kinds, at);
    } else {
      if (theirs.every(isScalar)) noteCompared(left, scalarKinds(right));
      if (ours.every(isScalar)) noteCompared(right, scalarKinds(left));
    }
    if (!fits) reportMismatch({ left, right, operator, at }, subject, name, this.reporter);
  }

  condition(type: Type, at: Span, advice: () => Advice): void {
    const variants = described(type);
    const elements = variants.flatMap((variant) => (variant.kind === "list" ? [variant.element] : []));
    const doubtful = elements.filter((element) => has(element, "boolean") || has(element, "other"));
    const certain = doubtful.filter(
      (element) => has(element, "boolean") && described(element).every(({ kind }) => kind === "boolean"),
    );
    if (certain.length > 0 && certain.length === variants.length) {
      this.reporter.report("boolean-list", at, "a list of booleans is no condition", advice());
    }
    this.lenient ||= doubtful.length > 0 || has(type, "other");
  }

  /** A single phase's `results` counts too: it is true whatever the one text in it says. */
  judge(type: Type): void {
    const lone = (variant: Variant) => variant.kind === "list" && variant.max === 1 && mayBeProse(variant.element);
    this.judgesProse ||= mayBeProse(type) || type.variants.some(lone);
  }

  #demand({ demand }: UnknownType, name: DemandedKind, at: Span): Demand | undefined {
    if (!demand || demand.settled) return undefined;
    demand.kind ??= { name, at };
    if (demand.kind.name === name) return demand;
    this.reporter.report(
      "conflicting-uses",
      at,
      `an argument that is used as ${nounOf(name)} here cannot also be ${nounOf(demand.kind.name)}`,
      {
        help: "give the parameter a schema, to say which it is",
        related: { span: demand.kind.at, message: `used as ${nounOf(demand.kind.name)} here` },
      },
    );
    return undefined;
  }
}

function noteCompared({ variants }: Type, kinds: string[]): void {
  for (const variant of variants) {
    if (variant.kind === "unknown") for (const kind of kinds) variant.demand?.compared.add(kind);
  }
}

function mayBe(variant: Variant, kind: Variant["kind"]): boolean {
  return variant.kind === "other" && !variant.except.includes(kind);
}

function part({ source }: UnknownType, key: Path[number], demand: Demand | undefined): Type {
  return demand || source ? typeOf({ kind: "unknown", demand, source: below(source, key) }) : UNKNOWN;
}

/** A field that is really named `length` wins. */
function isMeasured({ variants }: Type): boolean {
  if (variants.some((variant) => variant.kind === "object" && fieldOf(variant, "length"))) return false;
  return variants.some(({ kind }) => kind === "list" || kind === "string" || kind === "unknown");
}

function scalarKinds(type: Type): ScalarType["kind"][] {
  return [...new Set(type.variants.filter(isScalar).map(({ kind }) => kind))];
}

function mayBeProse({ variants }: Type): boolean {
  return variants.some((variant) => variant.kind === "string" && variant.prose);
}

export function nameOf(root: string | undefined, segments: SegmentSyntax[]): string {
  const path = printSegments(segments);
  if (root !== undefined) return `\`${root}${path}\``;
  return path ? `\`${path.slice(1)}\`` : AN_ELEMENT;
}
