import { type FilterSyntax, printReference, type SelectorSyntax, type TestSyntax } from "../../grammar/reference.ts";
import type { Placeholder } from "../../grammar/template.ts";
import type { StringNode } from "../../grammar/tree.ts";
import { FILTERS } from "../../grammar/vocabulary.ts";
import { Reporter } from "../diagnostics/reporter.ts";
import type { Filter, Operands, Reference, Selector, Test } from "../plan/plan.ts";
import { listOf, type Type, UNKNOWN } from "../types/type.ts";
import { ALL_OR_ANY, quantifierFixes, typeOfFilter } from "./filters.ts";
import type { ReferencePosition, Scope, Use } from "./model.ts";
import { resolve } from "./names.ts";
import { Typer } from "./typer.ts";

/** What the key that holds a reference needs its value to be. */
export type Purpose = "value" | "condition" | "list";

const UNRESOLVED: Reference = { root: "args", path: [], text: "", filters: [] };

/** Resolves, types and lowers one reference. */
export function useReference(
  placeholder: Placeholder,
  node: StringNode,
  position: ReferencePosition,
  purpose: Purpose,
  scope: Scope,
): Use {
  const { reference: syntax, foreignSyntax } = placeholder;
  const { key, phase } = position;
  const use: Use = {
    key,
    phase,
    node,
    syntax,
    foreignSyntax,
    valid: false,
    lowered: UNRESOLVED,
    type: UNKNOWN,
    reads: [],
    judgesProse: false,
  };
  const errors = scope.reporter.errors;
  // A malformed reference gets one error, from its own check. It is typed silently, to record what it reads.
  const malformed = syntax.fault !== undefined || foreignSyntax !== undefined;
  const reporter = malformed ? new Reporter(scope.reporter.text) : scope.reporter;
  const typer = new Typer(reporter, scope.types);

  const select = (selector: SelectorSyntax): Type => {
    const origin = resolve(selector, use, scope, reporter);
    if (!origin) return UNKNOWN;
    const { root, field, type, taken } = origin;
    const read = { use, selector, root, field };
    use.reads.push(read);
    if (typeof root === "object") root.reads.push(read);
    typer.note(selector.segments[taken - 1] ?? selector.root, type);
    return typer.follow(type, selector.segments, selector.root.name, taken);
  };

  const { selector, test, filters } = syntax;
  let type = typer.test(select(selector), test, selector.segments, selector.root.name);
  for (const filter of filters) type = typer.note(filter, typeOfFilter(type, filter, typer, select));
  if (syntax.fault) scope.reporter.incomplete ||= reporter.source(syntax).includes("concat");
  if (malformed || reporter.errors > errors) return use;

  use.type = fitPurpose(type, use, purpose, typer);
  use.valid = use.reads.length > 0 && reporter.errors === errors;
  use.judgesProse = typer.judgesProse;
  use.lowered = lower(use, typer.lenient);
  return use;
}

function fitPurpose(type: Type, { syntax }: Use, purpose: Purpose, typer: Typer): Type {
  if (purpose === "list") {
    const { element, min, max } = typer.list(type, syntax, () => `\`${printReference(syntax).slice(1, -1)}\``);
    return listOf(element, min, max);
  }
  if (purpose === "condition") {
    const fixes = () => quantifierFixes(syntax.end - 1, (name) => ` | ${name} .`);
    typer.condition(type, syntax, () => ({ help: ALL_OR_ANY, fixes: fixes() }));
    typer.judge(type);
  }
  return type;
}

function lower(use: Use, lenient: boolean): Reference {
  const { syntax } = use;
  const { root, path } = lowerSelector(syntax.selector, use);
  const filters = syntax.filters.map((filter) => lowerFilter(filter, use));
  const reference: Reference = { root, path, text: printReference(syntax), filters };
  if (syntax.test) reference.test = lowerTest(syntax.test);
  if (lenient) reference.lenient = true;
  return reference;
}

function lowerSelector(selector: SelectorSyntax | undefined, { reads }: Use): Selector {
  const root = reads.find((read) => read.selector === selector)?.root ?? "args";
  return { root: typeof root === "object" ? root.index : root, path: selector?.segments.map(({ key }) => key) ?? [] };
}

function lowerTest({ operator, literals }: TestSyntax): Test {
  const values = literals.map(({ value }) => value);
  return operator === "in" ? { operator, values } : { operator, value: values[0] ?? null };
}

function lowerFilter({ name, path: segments, test, descending = false, size = 0, selector }: FilterSyntax, use: Use) {
  const path = segments.map(({ key }) => key);
  const operands: { [Form in keyof Operands]: () => Operands[Form] } = {
    condition: () => (test ? { path, test: lowerTest(test) } : { path }),
    path: () => ({ path }),
    optionalPath: () => ({ path }),
    order: () => ({ path, descending }),
    size: () => ({ size }),
    count: () => ({ size }),
    selector: () => ({ selector: lowerSelector(selector, use) }),
    nothing: () => ({}),
  };
  return Object.assign({ name }, operands[FILTERS[name].takes]()) as Filter;
}
