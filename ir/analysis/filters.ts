// Checks a filter's input and operands. The type that it gives is its rule's, in evaluation/filters.ts.

import type { FilterSyntax } from "../../grammar/reference.ts";
import { FILTERS } from "../../grammar/vocabulary.ts";
import { fix, insert } from "../diagnostics/reporter.ts";
import { mostAfter, ruleOf } from "../evaluation/filters.ts";
import { describeType } from "../types/print.ts";
import { type List, type Type, typeOfValues, UNKNOWN } from "../types/type.ts";
import { reportNoNumber } from "./type-errors.ts";
import { ANY_LIST, nameOf, type Select, type Typer } from "./typer.ts";

export const ALL_OR_ANY = "say whether `all` or `any` of them must be true";

export function quantifierFixes(at: number, written: (name: string) => string) {
  return ["all", "any"].map((name) => fix(`Add \`| ${name} .\``, insert(at, written(name))));
}

export function typeOfFilter(input: Type, filter: FilterSyntax, typer: Typer, select: Select): Type {
  const { name, path, selector, literals = [], size = 0, resultTest } = filter;
  const rule = ruleOf(name);
  const { element, min, max } = checkInput(input, filter, typer);
  const key = rule.input ? UNKNOWN : typer.follow(typer.note(path, element), path);
  checkKey(key, filter, typer, select);
  const value = selector ? select(selector) : typeOfValues(literals.map((literal) => literal.value));
  const other =
    selector && FILTERS[name].takes === "selector"
      ? typer.list(value, selector.segments.at(-1) ?? selector.root, () => `the value after \`${name}\``)
      : ANY_LIST;
  if (rule.operand) checkGlobs(element, value, filter, typer);
  const most = mostAfter(name, max, size, other.max);
  const type = typer.note(filter, rule.type({ input, element, min, max, key, size, other, value, most }));
  if (resultTest && rule.most && !rule.input) {
    typer.reporter.report(
      "reference-syntax",
      resultTest,
      `\`${name}\` gives a list, and only one value can be tested`,
      {
        help: "test its length after `| count`, or its elements with `| where`, `| all` or `| any`",
      },
    );
    return UNKNOWN;
  }
  return typer.test(type, resultTest, [], () => `the value of \`${name}\``, select);
}

function checkInput(input: Type, filter: FilterSyntax, typer: Typer): List {
  const subject = () => `the value before \`${filter.name}\``;
  const wanted = ruleOf(filter.name).input;
  if (!wanted) return typer.list(input, filter, subject);
  if (wanted === "condition") {
    const fixes = () => quantifierFixes(filter.start, (name) => `${name} . | `);
    typer.condition(input, filter, () => ({ help: ALL_OR_ANY, fixes: fixes() }));
    typer.judge(input);
  }
  if (wanted === "list or text" && !typer.expect(input, ["list", "string"], filter)) {
    typer.reporter.report("not-a-list", filter, `${subject()} is ${describeType(input)}, not a list or a text`);
  }
  return ANY_LIST;
}

function checkGlobs(element: Type, globs: Type, filter: FilterSyntax, typer: Typer): void {
  const report = (message: string) => typer.reporter.report("impossible-comparison", filter, message);
  if (!typer.expect(element, ["string"], filter)) report(`each element is ${describeType(element)}, not a path`);
  if (!typer.expect(globs, ["string", "list"], filter))
    report(`the value after \`${filter.name}\` is ${describeType(globs)}, not a glob or a list of them`);
}

/** Checks what the filter does with the value at its path. */
function checkKey(key: Type, filter: FilterSyntax, typer: Typer, select: Select): void {
  const { name, path, test, literals = [] } = filter;
  const at = path.at(-1) ?? filter;
  const subject = () => nameOf(undefined, path);
  if (FILTERS[name].takes === "condition") {
    const help = "take one element with `[0]`, or go through the inner list itself with `[]` before the filter";
    typer.condition(typer.test(key, test, path, subject, select), at, () => ({ help }));
  }
  if (FILTERS[name].takes === "order") for (const literal of literals) typer.compare(key, "in", literal, subject);
  if (ruleOf(name).key !== "number") return;
  const [list] = key.variants;
  const each = list?.kind === "list" && path.some((segment) => segment.key === null) ? list.element : key;
  if (!typer.expect(each, ["number"], at)) reportNoNumber(each, at, subject, typer.reporter);
}
