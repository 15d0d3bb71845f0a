import {
  type FilterSyntax,
  printReference,
  type SegmentSyntax,
  type SelectorSyntax,
  type TestSyntax,
} from "../../grammar/reference.ts";
import type { Placeholder } from "../../grammar/template.ts";
import type { StringNode } from "../../grammar/tree.ts";
import { FILTERS } from "../../grammar/vocabulary.ts";
import {
  type Filter,
  LENGTH,
  type Operands,
  type OwnField,
  type Path,
  type Reference,
  type Root,
  type Selector,
  type Test,
} from "../plan/plan.ts";
import { listOf, type Type, UNKNOWN } from "../types/type.ts";
import { ALL_OR_ANY, quantifierFixes, typeOfFilter } from "./filters.ts";
import { isEarlierField, type Read, type ReferencePosition, type Scope, type Use } from "./model.ts";
import { type Origin, resolve } from "./names.ts";
import { nameOf, Typer } from "./typer.ts";
import { levelsUp } from "./visibility.ts";

/** What the key that holds a reference needs its value to be. */
export type Purpose = "value" | "condition" | "list" | "string" | "number";

export const UNRESOLVED: Reference = { root: "args", path: [], text: "", filters: [] };

/** Resolves, types and lowers one reference. */
export function useReference(
  placeholder: Placeholder,
  node: StringNode,
  position: ReferencePosition,
  purpose: Purpose,
  scope: Scope,
): Use {
  const { reference: syntax, foreignSyntax } = placeholder;
  const { key, phase, variables, inLine } = position;
  const use: Use = {
    key,
    phase,
    variables,
    inLine,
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
  const reporter = malformed ? scope.reporter.silent() : scope.reporter;
  const typer = new Typer(reporter, scope.types);

  let resolved = true;
  const select = (selector: SelectorSyntax): Type => {
    // The rest of a placeholder is text too.
    if (scope.placeholders?.at(-1) === use) return UNKNOWN;
    const origin = resolve(selector, use, scope, reporter);
    resolved &&= origin !== undefined;
    if (!origin) return UNKNOWN;
    const { root, of, field, taken } = origin;
    typer.note(selector.segments[taken - 1] ?? selector.root, origin.type);
    typer.start = { origin, next: selector.segments[taken] };
    const type = typer.follow(origin.type, selector.segments, selector.root.name, taken);
    const path = lowerPath(of ? selector.segments.slice(taken) : selector.segments, typer);
    record({ use, selector, root, of, field, lowered: { root: lowerRoot(origin, selector, use), path } }, scope);
    return type;
  };

  const { selector, test, filters } = syntax;
  let type = typer.test(
    select(selector),
    test,
    selector.segments,
    () => nameOf(selector.root.name, selector.segments),
    select,
  );
  for (const filter of filters) type = typeOfFilter(type, filter, typer, select);
  if (syntax.fault) scope.reporter.incomplete ||= /concat|else|in |[=<>]/.test(reporter.source(syntax));
  if (malformed || reporter.errors > errors) return use;

  use.type = fitPurpose(type, use, purpose, typer);
  use.valid = resolved && reporter.errors === errors;
  use.judgesProse = typer.judgesProse;
  use.lowered = lower(use, typer);
  return use;
}

function fitPurpose(type: Type, { syntax }: Use, purpose: Purpose, typer: Typer): Type {
  if (purpose === "list") {
    const { element, min, max } = typer.list(type, syntax, () => `\`${printReference(syntax).slice(1, -1)}\``);
    return listOf(element, min, max);
  }
  if (purpose === "string" || purpose === "number") typer.expect(type, [purpose], syntax);
  if (purpose === "condition") {
    const fixes = () => quantifierFixes(syntax.end - 1, (name) => ` | ${name} .`);
    typer.condition(type, syntax, () => ({ help: ALL_OR_ANY, fixes: fixes() }));
    typer.judge(type);
  }
  return type;
}

/** For typing references without reporting or recording anything. */
export function trialScope(scope: Scope): Scope {
  return {
    ...scope,
    reporter: scope.reporter.silent(),
    types: undefined,
    placeholders: undefined,
    trial: { readsEarlier: false },
  };
}

function record(read: Read, { trial }: Scope): void {
  const { use, root, of, field } = read;
  use.reads.push(read);
  if (trial) trial.readsEarlier ||= root === "own" && isEarlierField(field);
  else if (typeof root === "object") root.reads.push(read);
  else of?.ownReads.push(read);
}

function lowerRoot({ root, of, field }: Origin, selector: SelectorSyntax, use: Use): Root {
  if (root === "args") return root;
  if (root === "variable") return { variable: selector.root.name };
  const phase = typeof root === "object" ? root : of;
  const up = phase ? levelsUp(phase, use) : 0;
  if (typeof root === "object") return up === 0 ? root.index : { up, phase: root.index };
  return root === "item" && up === 0 ? root : { up, own: root === "item" ? root : (field as OwnField) };
}

function lowerPath(segments: SegmentSyntax[], { lengths }: Typer): Path {
  return segments.map((segment) => (lengths?.has(segment) ? LENGTH : segment.key));
}

function lower(use: Use, typer: Typer): Reference {
  const { syntax } = use;
  const { root, path } = lowerSelector(syntax.selector, use);
  const filters = syntax.filters.map((filter) => lowerFilter(filter, lowerPath(filter.path, typer), use));
  const reference: Reference = { root, path, text: printReference(syntax), filters };
  if (syntax.test) reference.test = lowerTest(syntax.test, use);
  if (typer.lenient) reference.lenient = true;
  return reference;
}

function lowerSelector(selector: SelectorSyntax | undefined, { reads }: Use): Selector {
  return reads.find((read) => read.selector === selector)?.lowered ?? UNRESOLVED;
}

function lowerTest({ operator, literals, selector }: TestSyntax, use: Use): Test {
  if (selector) return { operator, selector: lowerSelector(selector, use) };
  const values = literals.map(({ value }) => value);
  return operator === "in" || operator === "not in" ? { operator, values } : { operator, value: values[0] ?? null };
}

function lowerFilter(filter: FilterSyntax, path: Path, use: Use): Filter {
  const { name, resultTest } = filter;
  const lowered = { name, ...OPERANDS[FILTERS[name].takes](filter, path, use) } as Filter;
  if (resultTest) lowered.resultTest = lowerTest(resultTest, use);
  return lowered;
}

const OPERANDS: { [Form in keyof Operands]: (filter: FilterSyntax, path: Path, use: Use) => Operands[Form] & object } =
  {
    condition: ({ test }, path, use) => (test ? { path, test: lowerTest(test, use) } : { path }),
    path: (_, path) => ({ path }),
    optionalPath: (_, path) => ({ path }),
    order: ({ descending = false, literals }, path) => ({
      path,
      descending,
      ...(literals && { order: literals.map(({ value }) => value) }),
    }),
    size: ({ size = 0 }) => ({ size }),
    count: ({ size = 0 }) => ({ size }),
    selector: ({ selector }, _, use) => ({ selector: lowerSelector(selector, use) }),
    text: ({ literals }) => ({ text: String(literals?.[0]?.value) }),
    value: ({ selector, literals }, _, use) =>
      selector ? { selector: lowerSelector(selector, use) } : { value: literals?.[0]?.value ?? null },
    nothing: () => ({}),
  };
