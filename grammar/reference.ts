// The syntax tree of a reference, and how it is printed.

import type { Literal } from "./json.ts";
import type { Span } from "./tree.ts";
import { FILTERS, type FilterName, LATER_FILTERS, NAME_PATTERN } from "./vocabulary.ts";

/** Its span includes the braces. With a `fault`, it holds what came before the fault. */
export interface ReferenceSyntax extends Span {
  selector: SelectorSyntax;
  test: TestSyntax | undefined;
  filters: FilterSyntax[];
  fault: ReferenceFault | undefined;
}

export interface SelectorSyntax {
  root: NameSyntax;
  segments: SegmentSyntax[];
}

export interface NameSyntax extends Span {
  name: string;
}

/** The span of `.name` is the name alone; that of the other forms includes the brackets. */
export interface SegmentSyntax extends Span {
  /** A field's name, an index, or null for `[]`. */
  key: string | number | null;
}

export type Operator = "==" | "!=" | "<" | "<=" | ">" | ">=" | "in" | "not in";

export interface TestSyntax extends Span {
  operator: Operator;
  /** Empty when the right side is a selector. */
  literals: LiteralSyntax[];
  selector?: SelectorSyntax;
}

export interface LiteralSyntax extends Span {
  value: Literal;
}

/** Its span is the filter's name. */
export interface FilterSyntax extends Span {
  name: FilterName;
  /** Empty for `.`, and for a filter that takes no path. */
  path: SegmentSyntax[];
  test?: TestSyntax;
  descending?: boolean;
  size?: number;
  selector?: SelectorSyntax;
  /** The text of `join`, the value of `else`, or the order of `sort`. */
  literals?: LiteralSyntax[];
  /** A test on what the filter gives. */
  resultTest?: TestSyntax;
}

export type Wanted =
  | "in"
  | "["
  | "list"
  | "value"
  | "text"
  | "root"
  | "index"
  | "]"
  | "literal"
  | "filter"
  | "path"
  | "size"
  | "positive size"
  | "end";

/** Its span is the token that did not fit. */
export interface ReferenceFault extends Span {
  wanted: Wanted;
  /** Empty at the end of the string. */
  found: string;
  /** Where the token before it ends. */
  after: number;
  /** Whether a `}` follows before any other `{`. */
  closed: boolean;
}

const NAME = new RegExp(`^${NAME_PATTERN}$`);

export function isName(text: string): boolean {
  return NAME.test(text);
}

/**
 * Whether it uses only the first release's syntax. Braces with an unknown root, or in another language's spelling, are
 * an error only then. The others were always text, as in a quoted Jinja template, and must stay so.
 */
export function isBasic({ test, filters }: ReferenceSyntax): boolean {
  const basic = (test?: TestSyntax) => !test?.selector && test?.operator !== "not in";
  const later = ({ name, literals, resultTest }: FilterSyntax) => name in LATER_FILTERS || literals || resultTest;
  return basic(test) && filters.every((filter) => basic(filter.test) && !later(filter));
}

/** The one spelling of a reference, which parses back to it. */
export function printReference({ selector, test, filters }: ReferenceSyntax): string {
  let text = printSelector(selector) + printTest(test);
  for (const filter of filters) text += ` | ${filter.name}${printOperands(filter)}${printTest(filter.resultTest)}`;
  return `{${text}}`;
}

export function printSelector({ root, segments }: SelectorSyntax): string {
  return root.name + printSegments(segments);
}

export function printSegments(segments: readonly Pick<SegmentSyntax, "key">[]): string {
  let text = "";
  for (const { key } of segments) {
    if (key === null) text += "[]";
    else text += typeof key === "string" && isName(key) ? `.${key}` : `[${printLiteral(key)}]`;
  }
  return text;
}

export function printLiteral(value: Literal): string {
  return typeof value === "string" ? `'${value.replace(/['\\]/g, "\\$&")}'` : String(value);
}

function printLiterals(literals: LiteralSyntax[]): string {
  return literals.map(({ value }) => printLiteral(value)).join(", ");
}

function printTest(test: TestSyntax | undefined): string {
  if (!test) return "";
  const { operator, literals, selector } = test;
  if (selector) return ` ${operator} ${printSelector(selector)}`;
  return operator.endsWith("in")
    ? ` ${operator} [${printLiterals(literals)}]`
    : ` ${operator} ${printLiterals(literals)}`;
}

function printOperands({ name, path, test, descending, size, selector, literals }: FilterSyntax): string {
  const { takes } = FILTERS[name];
  if (selector) return ` ${printSelector(selector)}`;
  if (size !== undefined) return ` ${size}`;
  if (takes === "text") return ` ${printLiterals(literals ?? []).replaceAll("\n", "\\n")}`;
  if (takes === "value") return ` ${printLiterals(literals ?? [])}`;
  if (path.length === 0 && (takes === "optionalPath" || takes === "nothing")) return "";
  const order = literals ? ` in [${printLiterals(literals)}]` : "";
  return ` ${printSegments(path).slice(1) || "."}${printTest(test)}${order}${descending ? " desc" : ""}`;
}

/** Its own selector, and those that its tests and filters take. */
export function selectorsIn({ selector, test, filters }: ReferenceSyntax): SelectorSyntax[] {
  const others = [test, ...filters.flatMap((filter) => [filter, filter.test, filter.resultTest])];
  return [selector, ...others.flatMap((owner) => owner?.selector ?? [])];
}
