// What each filter means: its type, the bound on its length and its value. grammar/vocabulary.ts has its syntax and help.

import { canonical, type Json } from "../common/json.ts";
import type { FilterName } from "../common/vocabulary.ts";
import type { Filter, Path, Reference } from "../plan/plan.ts";
import { BOOLEAN, INTEGER, type List, listOf, mayBeNull, nullable, objectOf, type Type, union } from "../types/type.ts";
import { asList, compare, follow, isTrue, matches, type Scope } from "./paths.ts";

/** The types of a filter's input, also as a list, and of its operands. */
interface OperandTypes extends List {
  input: Type;
  /** The value at its path. */
  key: Type;
  size: number;
  /** The list that its selector gives. */
  other: List;
  /** What the rule's own `most` says. */
  most: number;
}

interface Rule<Name extends FilterName> {
  /** What it takes, if not a list. */
  input?: "condition";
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
    apply: (list, filter, within) => list.filter((element) => matches(element, filter, within)),
  },
  all: {
    type: () => BOOLEAN,
    apply: (list, filter, within) => list.every((element) => element !== null && matches(element, filter, within)),
  },
  any: { type: () => BOOLEAN, apply: (list, filter, within) => list.some((each) => matches(each, filter, within)) },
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
    most: (length, size) => Math.min(length, size),
    type: ({ element, min, size, most }) => listOf(element, Math.min(min, size), most),
    apply: (list, { size }) => list.slice(0, size),
  },
  first: { type: ({ element }) => nullable(element), apply: (list) => list[0] ?? null },
  concat: {
    most: (length, _size, other) => length + other,
    type: ({ element, min, other, most }) => listOf(union([element, other.element]), min + other.min, most),
    apply: (list, { selector: { root, path } }, within, scope) =>
      list.concat(asList(follow(scope(root), path, within), within)),
  },
  count: { type: () => INTEGER, apply: (list) => list.length },
  not: {
    input: "condition",
    type: ({ input }) => (mayBeNull(input) ? nullable(BOOLEAN) : BOOLEAN),
    apply: (_list, _filter, within, _scope, input) => (input === null ? null : !isTrue(input, within)),
  },
};

export function ruleOf<Name extends FilterName>(name: Name): Rule<Name> {
  return RULES[name];
}

export function mostAfter(name: FilterName, length: number, size: number, other: number): number {
  return RULES[name].most?.(length, size, other) ?? Infinity;
}

export function applyFilter(input: Json, filter: Filter, within: Reference, scope: Scope): Json {
  const rule = ruleOf(filter.name);
  return rule.apply(rule.input ? [] : asList(input, within), filter, within, scope, input);
}

function groups(list: Json[], path: Path, within: Reference): { key: Json; items: Json[] }[] {
  const byKey = Map.groupBy(list, (element) => canonical(follow(element, path, within)));
  return [...byKey.values()].map((items) => ({ key: follow(items[0] ?? null, path, within), items }));
}

/** A missing key goes last in both directions, so that `take` never prefers it. */
function sorted(list: Json[], { path, descending }: Filter<"sort">, within: Reference): Json[] {
  return list
    .map((element) => ({ element, key: follow(element, path, within) }))
    .sort((a, b) =>
      a.key === null || b.key === null
        ? Number(a.key === null) - Number(b.key === null)
        : compare(a.key, b.key) * (descending ? -1 : 1),
    )
    .map(({ element }) => element);
}
