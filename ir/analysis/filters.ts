// Checks a filter's input and operands. The type that it gives is its rule's, in evaluation/filters.ts.

import type { FilterSyntax, SelectorSyntax } from "../../grammar/reference.ts";
import { FILTERS } from "../../grammar/vocabulary.ts";
import { fix, insert } from "../diagnostics/reporter.ts";
import { mostAfter, ruleOf } from "../evaluation/filters.ts";
import { type Type, UNKNOWN } from "../types/type.ts";
import { ANY_LIST, type Typer } from "./typer.ts";

export const ALL_OR_ANY = "say whether `all` or `any` of them must be true";

export function quantifierFixes(at: number, written: (name: string) => string) {
  return ["all", "any"].map((name) => fix(`Add \`| ${name} .\``, insert(at, written(name))));
}

export function typeOfFilter(
  input: Type,
  filter: FilterSyntax,
  typer: Typer,
  select: (selector: SelectorSyntax) => Type,
): Type {
  const { name, path, selector, size = 0 } = filter;
  const rule = ruleOf(name);
  if (rule.input === "condition") {
    const fixes = () => quantifierFixes(filter.start, (name) => `${name} . | `);
    typer.condition(input, filter, () => ({ help: ALL_OR_ANY, fixes: fixes() }));
    typer.judge(input);
  }
  const { element, min, max } = rule.input ? ANY_LIST : typer.list(input, filter, () => `the value before \`${name}\``);
  const key = rule.input ? UNKNOWN : typer.follow(typer.note(path, element), path);
  if (FILTERS[name].takes === "condition") {
    const help = "take one element with `[0]`, or go through the inner list itself with `[]` before the filter";
    typer.condition(typer.test(key, filter.test, path), path.at(-1) ?? filter, () => ({ help }));
  }
  const other = selector
    ? typer.list(select(selector), selector.segments.at(-1) ?? selector.root, () => `the value after \`${name}\``)
    : ANY_LIST;
  return rule.type({ input, element, min, max, key, size, other, most: mostAfter(name, max, size, other.max) });
}
