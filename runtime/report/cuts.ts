import { evaluate, type Scope } from "../../ir/evaluation/evaluate.ts";
import type { Phase, Reference, Step, Template, Value } from "../../ir/plan/plan.ts";
import { referencesIn } from "../../ir/plan/references.ts";
import type { RunRecord } from "../contracts/record.ts";
import { readsItem } from "../interpreter/assignment.ts";
import { attempt, itemsInOrder, phasesOf, scopeOf } from "../interpreter/scope.ts";
import type { Frame, PhaseRun, State } from "../interpreter/state.ts";

type Cuts = RunRecord["cuts"];

/** Evaluation is pure, so what `take` left out is worked out afterwards and the interpreter need not track it. */
export function cutsOf(state: State): Cuts {
  return state.frames.flat().flatMap((frame) => {
    const { workflow, prefix } = frame.facts;
    const closing = frame.conclusion ? takes([workflow.return, workflow.report]) : [];
    return [
      ...phasesOf(state, frame).flatMap((run) => cutsOfPhase(state, frame, run)),
      ...measure(closing, () => [scopeOf(state, frame.facts)], prefix.slice(0, -1) || undefined),
    ];
  });
}

function cutsOfPhase(state: State, frame: Frame, run: PhaseRun): Cuts {
  const { spec } = run.facts;
  const scopes = (reference: Reference): Scope[] =>
    readsItem(reference)
      ? itemsInOrder(state, run).map(({ task }) => scopeOf(state, frame.facts, task.facts.item.value))
      : [scopeOf(state, frame.facts)];
  return run.site ? measure(takes(valuesOf(spec)), scopes, frame.facts.prefix + spec.id) : [];
}

function valuesOf({ over, step }: Phase): (Value | undefined)[] {
  const texts = templatesOf(step).map((template): Value => ({ kind: "text", template }));
  return [over, step.form === "call" ? step.args : undefined, ...texts];
}

function templatesOf(step: Step): Template[] {
  if (step.form === "call") return [];
  return step.form === "prompt" ? [step.prompt] : step.command;
}

function takes(values: (Value | undefined)[]): Reference[] {
  const references = values.flatMap((value) => (value ? referencesIn(value) : []));
  const cutting = references.filter(({ filters }) => filters.some(({ name }) => name === "take"));
  return [...new Map(cutting.map((reference) => [reference.text, reference])).values()];
}

function measure(references: Reference[], scopes: (reference: Reference) => Scope[], phase: string | undefined): Cuts {
  return references.flatMap((reference) => {
    const cut = scopes(reference).reduce((sum, scope) => sum + cutBy(reference, scope), 0);
    return cut > 0 ? [{ phase, reference: reference.text, cut }] : [];
  });
}

function cutBy(reference: Reference, scope: Scope): number {
  return reference.filters.reduce((sum, filter, index) => {
    if (filter.name !== "take") return sum;
    const before = attempt(() => evaluate({ ...reference, filters: reference.filters.slice(0, index) }, scope));
    return sum + (Array.isArray(before) ? Math.max(0, before.length - filter.size) : 0);
  }, 0);
}
