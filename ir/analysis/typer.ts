import { printSegments, type SegmentSyntax, type TestSyntax } from "../../grammar/reference.ts";
import type { Span } from "../../grammar/tree.ts";
import type { Advice, Reporter } from "../diagnostics/reporter.ts";
import type { Demand, DemandedKind } from "../types/demand.ts";
import { nounOf } from "../types/print.ts";
import {
  admits,
  BOOLEAN,
  described,
  fieldOf,
  has,
  type List,
  listOf,
  mayBeNull,
  NULL,
  nullable,
  OTHER,
  type Type,
  typeOf,
  UNKNOWN,
  type UnknownType,
  union,
  type Variant,
  withoutNull,
} from "../types/type.ts";
import type { Typed } from "./model.ts";
import { AN_ELEMENT, reportComparison, reportNoField, reportNoList, type Subject } from "./type-errors.ts";

export const ANY_LIST: List = { element: UNKNOWN, min: 0, max: Infinity };

/** Does to types what the evaluator does to values, for one reference. After an error it goes on with `unknown`. */
export class Typer {
  /** Only some branches of a union fit the reference, so in a run a value of another branch must give null, not an error. */
  lenient = false;
  judgesProse = false;
  readonly #reporter: Reporter;
  readonly #types: Map<Typed, Type> | undefined;

  constructor(reporter: Reporter, types?: Map<Typed, Type>) {
    this.#reporter = reporter;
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
    for (const [index, segment] of segments.entries()) {
      if (index < from) continue;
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
        lists.push({ ...ANY_LIST, element: part(this.#demand(variant, "array", at)?.element()) });
    }
    const [only] = lists;
    if (only && type.variants.length === 1) return only;
    const misfits = described(type).length - lists.length;
    if (!only && misfits > 0) {
      reportNoList(type, at, subject, this.#reporter);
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
    reportNoField(type, segment, name, subject, this.#reporter);
    return UNKNOWN;
  }

  #fieldOf(variant: Variant, name: string, at: Span): Type | undefined {
    if (variant.kind === "unknown") return part(this.#demand(variant, "object", at)?.field(name));
    return variant.kind === "object" ? fieldOf(variant, name) : undefined;
  }

  /** After `[]` the test goes on with each element. */
  test(type: Type, test: TestSyntax | undefined, segments: SegmentSyntax[], root?: string): Type {
    if (!test) return type;
    const [list] = type.variants;
    const each = list?.kind === "list" && segments.some(({ key }) => key === null) ? list : undefined;
    const tested = each?.element ?? type;
    const ordered = test.operator[0] === "<" || test.operator[0] === ">";
    for (const literal of test.literals) {
      const holds = ordered ? this.#orders(tested, literal) : this.#equals(tested, literal);
      if (!holds) reportComparison(tested, test.operator, literal, () => nameOf(root, segments), this.#reporter);
      this.judgesProse ||= typeof literal.value === "string" && isProse(tested);
    }
    return each ? listOf(BOOLEAN, each.min, each.max) : BOOLEAN;
  }

  #orders(type: Type, literal: TestSyntax["literals"][number]): boolean {
    const kind = typeof literal.value;
    if (kind !== "string" && kind !== "number" && kind !== "boolean") return false;
    const variants = described(type);
    for (const variant of variants) if (variant.kind === "unknown") this.#demand(variant, kind, literal);
    const fitting = variants.filter((variant) => variant.kind === kind || variant.kind === "unknown");
    this.lenient ||= fitting.length < variants.length || has(type, "other");
    return fitting.length > 0 || variants.length === 0;
  }

  #equals(type: Type, { value }: TestSyntax["literals"][number]): boolean {
    const variants = described(type);
    for (const variant of variants) {
      if (variant.kind === "unknown") variant.demand?.compared.add(value === null ? "null" : typeof value);
    }
    return value === null || variants.length === 0 || variants.some((variant) => admits(variant, value));
  }

  condition(type: Type, at: Span, advice: () => Advice): void {
    const variants = described(type);
    const elements = variants.flatMap((variant) => (variant.kind === "list" ? [variant.element] : []));
    const doubtful = elements.filter((element) => has(element, "boolean") || has(element, "other"));
    const certain = doubtful.filter(
      (element) => has(element, "boolean") && described(element).every(({ kind }) => kind === "boolean"),
    );
    if (certain.length > 0 && certain.length === variants.length) {
      this.#reporter.report("boolean-list", at, "a list of booleans is no condition", advice());
    }
    this.lenient ||= doubtful.length > 0 || has(type, "other");
  }

  /** A single phase's `results` counts too: it is true whatever the one text in it says. */
  judge(type: Type): void {
    const lone = (variant: Variant) => variant.kind === "list" && variant.max === 1 && isProse(variant.element);
    this.judgesProse ||= isProse(type) || type.variants.some(lone);
  }

  #demand({ demand }: UnknownType, name: DemandedKind, at: Span): Demand | undefined {
    if (!demand || demand.settled) return undefined;
    demand.kind ??= { name, at };
    if (demand.kind.name === name) return demand;
    this.#reporter.report(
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

function mayBe(variant: Variant, kind: Variant["kind"]): boolean {
  return variant.kind === "other" && !variant.except.includes(kind);
}

function part(demand: Demand | undefined): Type {
  return demand ? typeOf({ kind: "unknown", demand }) : UNKNOWN;
}

function isProse({ variants }: Type): boolean {
  return variants.some((variant) => variant.kind === "string" && variant.prose);
}

function nameOf(root: string | undefined, segments: SegmentSyntax[]): string {
  const path = printSegments(segments);
  if (root !== undefined) return `\`${root}${path}\``;
  return path ? `\`${path.slice(1)}\`` : AN_ELEMENT;
}
