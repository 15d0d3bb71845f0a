// Compiles one reference against a finished plan, for `ultra show RUN REFERENCE`.

import { parseReference } from "../grammar/parser.ts";
import type { PhaseSymbol, Scope } from "./analysis/model.ts";
import { newParameter } from "./analysis/parameters.ts";
import { useReference } from "./analysis/references.ts";
import { reportReferenceSyntax } from "./checks/reference-syntax.ts";
import type { Diagnostic } from "./diagnostics/diagnostic.ts";
import { Reporter } from "./diagnostics/reporter.ts";
import type { Phase, Plan, Reference } from "./plan/plan.ts";
import { APPLIED, approval, commandResult } from "./types/built-in.ts";
import { typeOfSchema } from "./types/from-schema.ts";
import { PROSE, type Type, UNKNOWN } from "./types/type.ts";

/** One reference, with or without its braces, as the plan's `return` could hold it. */
export function compileReference(text: string, plan: Plan): { reference?: Reference; diagnostics: Diagnostic[] } {
  const braced = text.startsWith("{");
  const source = braced ? text : `{${text}}`;
  const locate = (index: number) => Math.max(0, Math.min(text.length, braced ? index : index - 1));
  const reporter = new Reporter(text);
  const parsed = parseReference(source, 0, locate, { keepFaulty: true });
  const node = { kind: "string", value: text, start: 0, end: text.length } as const;
  const use =
    parsed && useReference(parsed, node, { key: "return", phase: undefined }, "value", scopeOf(plan, reporter));
  if (use?.syntax.fault) reportReferenceSyntax(use, reporter);
  else if (!parsed || source.slice(parsed.next).trim())
    reporter.report("expected-reference", node, "expected exactly one reference");
  // The fixes and the advice on escapes are written for a JSON file.
  const diagnostics = reporter.diagnostics.map(({ fixes: _fixes, ...diagnostic }) => diagnostic);
  return use && reporter.errors === 0 ? { reference: use.lowered, diagnostics } : { diagnostics };
}

/** A plan holds schemas but no types, so its items and the values of its calls, blocks and value steps are unknown. */
function scopeOf({ phases, params }: Plan, reporter: Reporter): Scope {
  const symbol = ({ id, kind, step, items, delivery }: Phase, index: number): [string, PhaseSymbol] => {
    const types = {
      item: kind === "fanout" ? UNKNOWN : undefined,
      result: resultOf(step),
      delivery,
      most: items.max ?? Infinity,
    };
    return [
      id,
      {
        index,
        id,
        kind,
        parent: undefined,
        depth: 0,
        declaration: undefined,
        ordered: false,
        earlier: UNKNOWN,
        reads: [],
        ownReads: [],
        ...types,
      },
    ];
  };
  const parameters = params.map(({ name }) => [name, newParameter(name, undefined)] as const);
  return {
    reporter,
    phases: new Map(phases.map(symbol)),
    parameters: new Map(parameters),
    variables: [],
    implicitParameters: false,
    types: undefined,
  };
}

function resultOf(step: Phase["step"]): Type {
  switch (step.form) {
    case "prompt":
      return step.agent.schema === undefined ? PROSE : typeOfSchema(step.agent.schema);
    case "command":
      return commandResult(step.schema === undefined ? undefined : typeOfSchema(step.schema));
    case "ask":
      return step.schema === undefined ? approval() : typeOfSchema(step.schema);
    case "apply":
      return APPLIED;
    case "call":
    case "block":
    case "value":
      return UNKNOWN;
  }
}
