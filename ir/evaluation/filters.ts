// What each filter means: its type, the bound on its length and its value. grammar/vocabulary.ts has its syntax and help.

import { expandBraces, MAX_ALTERNATIVES, matchesStart, type Name, parseNames } from "../common/glob.ts";
import { canonical, digest, type Json } from "../common/json.ts";
import type { FilterName } from "../common/vocabulary.ts";
import { EACH, type Filter, type Path, type Reference } from "../plan/plan.ts";
import {
  BOOLEAN,
  INTEGER,
  type List,
  listOf,
  mayBeNull,
  NUMBER,
  nullable,
  objectOf,
  STRING,
  type Type,
  union,
  type Variant,
  withoutNull,
} from "../types/type.ts";
import {
  asList,
  asText,
  charactersIn,
  EvaluationError,
  follow,
  isTrue,
  misfit,
  type Scope,
  select,
  visit,
} from "./paths.ts";
import { compare, matcher, predicate } from "./tests.ts";

/** The types of a filter's input, also as a list, and of its operands. */
interface OperandTypes extends List {
  input: Type;
  /** The value at its path. */
  key: Type;
  size: number;
  /** The list that its selector gives. */
  other: List;
  /** Its literal, or what its selector gives. */
  value: Type;
  /** What the rule's own `most` says. */
  most: number;
}

interface Rule<Name extends FilterName> {
  /** What it takes, if not a list. */
  input?: "condition" | "list or text" | "anything";
  /** What its path must lead to, if not any value. */
  key?: "number";
  /** What its literal or selector must be, if not any value. */
  operand?: "globs";
  /** It leaves elements out by their number alone, which the run records. */
  cuts?: true;
  /** It treats each element by itself, so a fan-out over it can start before the list is whole. */
  elementWise?: true;
  /** Its elements are not those of its input. */
  reshapes?: true;
  /** The most elements that it gives for so many. Absent where its input's length sets no bound. */
  most?(length: number, size: number, other: number): number;
  type(operands: OperandTypes): Type;
  apply(list: Json[], filter: Filter<Name>, within: Reference, scope: Scope, input: Json): Json;
}

const same = (length: number) => length;

const RULES: { [Name in FilterName]: Rule<Name> } = {
  where: {
    elementWise: true,
    most: same,
    type: ({ element, most }) => listOf(element, 0, most),
    apply: (list, filter, within, scope) => list.filter(matcher(filter, within, scope)),
  },
  all: {
    type: () => BOOLEAN,
    apply: (list, filter, within, scope) => {
      const matches = matcher(filter, within, scope);
      return list.every((element) => element !== null && matches(element));
    },
  },
  any: { type: () => BOOLEAN, apply: (list, filter, within, scope) => list.some(matcher(filter, within, scope)) },
  pick: {
    elementWise: true,
    reshapes: true,
    most: same,
    type: ({ key, min, most }) => listOf(key, min, most),
    apply: (list, { path }, within) => list.map((element) => follow(element, path, within)),
  },
  unique: {
    most: same,
    type: ({ element, min, most }) => listOf(element, Math.min(min, 1), most),
    apply: (list, { path }, within) => groups(list, path, within).map(({ items }) => items[0] ?? null),
  },
  sort: { most: same, type: ({ element, min, most }) => listOf(element, min, most), apply: sorted },
  group: {
    reshapes: true,
    most: same,
    type: ({ key, element, min, max, most }) =>
      listOf(objectOf(Object.entries({ key, items: listOf(element, 1, max) })), Math.min(min, 1), most),
    apply: (list, { path }, within) => groups(list, path, within),
  },
  chunk: {
    reshapes: true,
    most: (length, size) => Math.ceil(length / size),
    type: ({ element, min, size, most }) => listOf(listOf(element, 1, size), Math.ceil(min / size), most),
    apply: (list, { size }) =>
      Array.from({ length: Math.ceil(list.length / size) }, (_, at) => list.slice(at * size, (at + 1) * size)),
  },
  take: {
    cuts: true,
    most: (length, size) => Math.min(length, size),
    type: ({ element, min, size, most }) => listOf(element, Math.min(min, size), most),
    apply: (list, { size }) => list.slice(0, size),
  },
  first: { type: ({ element }) => nullable(element), apply: (list) => list[0] ?? null },
  concat: {
    most: (length, _size, other) => length + other,
    type: ({ element, min, other, most }) => listOf(union([element, other.element]), min + other.min, most),
    apply: (list, { selector }, within, scope) => list.concat(asList(select(selector, within, scope), within)),
  },
  count: { type: () => INTEGER, apply: (list) => list.length },
  not: {
    input: "condition",
    type: ({ input }) => (mayBeNull(input) ? nullable(BOOLEAN) : BOOLEAN),
    apply: (_list, _filter, within, _scope, input) => (input === null ? null : !isTrue(input, within)),
  },
  last: { type: ({ element }) => nullable(element), apply: (list) => list.at(-1) ?? null },
  tail: {
    input: "list or text",
    cuts: true,
    most: (length, size) => Math.min(length, size),
    type: ({ input, size }) => ({ variants: input.variants.map((variant) => tailType(variant, size)) }),
    apply: (_list, { size }, within, _scope, input) => tail(input, size, within),
  },
  sum: { ...numeric(total, 0), type: () => NUMBER },
  mean: numeric((numbers) => total(numbers) / numbers.length),
  min: numeric((numbers) => numbers.reduce((a, b) => Math.min(a, b))),
  max: numeric((numbers) => numbers.reduce((a, b) => Math.max(a, b))),
  join: { type: () => STRING, apply: (list, { text }) => list.map(asText).join(text) },
  else: {
    input: "anything",
    reshapes: true,
    type: ({ input, value }) => union([withoutNull(input), value]),
    apply: (_list, filter, within, scope, input) => input ?? operandOf(filter, within, scope),
  },
  matching: {
    operand: "globs",
    most: same,
    type: ({ input, element, most }) =>
      mayBeNull(input) ? nullable(listOf(element, 0, most)) : listOf(element, 0, most),
    apply: (list, filter, within, scope, input) =>
      input === null ? null : matching(list, operandOf(filter, within, scope), within),
  },
  partition: {
    reshapes: true,
    // Any two neighbouring lists have more than `size` elements between them.
    most: (length, size) => Math.ceil((2 * length) / (size + 1)),
    type: ({ element, min, size, most }) => listOf(listOf(element, 1, size), Math.ceil(min / size), most),
    apply: (list, { size }) => partition(list, size),
  },
};

function operandOf(filter: Filter<"else" | "matching">, within: Reference, scope: Scope): Json {
  return "value" in filter ? filter.value : select(filter.selector, within, scope);
}

/** What is no text is neither a path nor a glob, and matches nothing. */
function matching(paths: Json[], globs: Json, within: Reference): Json[] {
  const choices = [globs].flat().flatMap((glob) => {
    const expanded = typeof glob === "string" && glob !== "" ? expandBraces(glob) : [];
    if (!expanded) throw new EvaluationError(`A glob in ${within.text} has more than ${MAX_ALTERNATIVES} alternatives`);
    return expanded.map((choice) => parseNames(choice).filter(isName));
  });
  const isCovered = (path: string[]) => choices.some((names) => matchesStart(names, path));
  return paths.filter((path) => typeof path === "string" && isCovered(path.split("/").filter(isName)));
}

const isName = (name: Name): boolean => name !== "" && name !== ".";

export function ruleOf<Name extends FilterName>(name: Name): Rule<Name> {
  return RULES[name];
}

export function mostAfter(name: FilterName, length: number, size: number, other: number): number {
  return RULES[name].most?.(length, size, other) ?? Infinity;
}

export function applyFilter(input: Json, filter: Filter, within: Reference, scope: Scope): Json {
  const rule = ruleOf(filter.name);
  const result = rule.apply(rule.input ? [] : asList(input, within), filter, within, scope, input);
  return filter.resultTest ? predicate(filter.resultTest, within, scope)(result) : result;
}

function total(numbers: number[]): number {
  return numbers.reduce((sum, number) => sum + number, 0);
}

/** The rule of a filter that makes one number of many. With `[]` in its path, each element may give several. */
function numeric(
  combine: (numbers: number[]) => number,
  ofNone: number | null = null,
): Rule<"sum" | "mean" | "min" | "max"> {
  return {
    key: "number",
    type: () => nullable(NUMBER),
    apply: (list, { path }, within) => {
      const numbers: number[] = [];
      visit(list, [EACH, ...path], within, (value) =>
        typeof value === "number" ? numbers.push(value) : misfit(within, "a number", value),
      );
      const result = numbers.length > 0 ? combine(numbers) : ofNone;
      if (result === null || Number.isFinite(result)) return result;
      throw new EvaluationError(`${within.text} is too large for a number`);
    },
  };
}

/** A cut text is no longer one of its enum's values, nor an argument. */
function tailType(variant: Variant, size: number): Variant {
  if (variant.kind === "list")
    return { ...variant, min: Math.min(variant.min, size), max: Math.min(variant.max, size) };
  if (variant.kind === "string") return { kind: "string", prose: variant.prose };
  return variant.kind === "unknown" ? { kind: "unknown" } : variant.kind === "other" ? variant : { kind: "null" };
}

function tail(input: Json, size: number, within: Reference): Json {
  if (Array.isArray(input)) return input.slice(Math.max(0, input.length - size));
  if (typeof input !== "string") return input === null ? null : misfit(within, "a list or a text", input);
  let start = input.length;
  for (let kept = 0; kept < size && start > 0; kept++) start -= (input.codePointAt(start - 2) ?? 0) > 0xffff ? 2 : 1;
  const cut = charactersIn(input.slice(0, start));
  return cut > 0 ? `[${cut} earlier ${cut > 1 ? "characters" : "character"} cut] ${input.slice(start)}` : input;
}

/**
 * Joins neighbours while they fit, in an order that hashes of the elements decide. Unlike counting from the start, that
 * order is the same whatever stands further away.
 */
function partition(list: Json[], size: number): Json[][] {
  const joints = list.map((element, at) => ({ at, rank: digest(canonical(element)) })).slice(1);
  /** For the first and the last element of each part, the index of the other. */
  const otherEnd = list.map((_, at) => at);
  const endOf = (at: number) => otherEnd[at] ?? at;
  for (const { at } of joints.sort((a, b) => compare(a.rank, b.rank))) {
    const [first, last] = [endOf(at - 1), endOf(at)];
    if (last - first < size) [otherEnd[first], otherEnd[last]] = [last, first];
  }
  const parts: Json[][] = [];
  for (let at = 0; at < list.length; at = endOf(at) + 1) parts.push(list.slice(at, endOf(at) + 1));
  return parts;
}

function groups(list: Json[], path: Path, within: Reference): { key: Json; items: Json[] }[] {
  const byKey = Map.groupBy(list, (element) => canonical(follow(element, path, within)));
  return [...byKey.values()].map((items) => ({ key: follow(items[0] ?? null, path, within), items }));
}

/** A missing or unlisted key goes last in both directions, so that `take` never prefers it. */
function sorted(list: Json[], { path, descending, order }: Filter<"sort">, within: Reference): Json[] {
  const places = order && new Map<Json, number>(order.map((value, place) => [value, place] as const).reverse());
  const keyOf = (value: Json) => (places ? (places.get(value) ?? null) : value);
  return list
    .map((element) => ({ element, key: keyOf(follow(element, path, within)) }))
    .sort((a, b) =>
      a.key === null || b.key === null
        ? Number(a.key === null) - Number(b.key === null)
        : compare(a.key, b.key) * (descending ? -1 : 1),
    )
    .map(({ element }) => element);
}
