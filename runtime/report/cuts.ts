// What each `take` left out. Evaluation is pure, so it is worked out afterwards and the interpreter need not track it.

import { evaluate, type Scope } from "../../ir/evaluation/evaluate.ts";
import type { Reference } from "../../ir/plan/plan.ts";
import { type PhaseKey, referencesIn, referencesOf, variesByItem } from "../../ir/plan/references.ts";
import type { RunRecord } from "../contracts/record.ts";
import { printAgentId } from "../identity/agent-id.ts";
import {
  allFrames,
  callerIdOf,
  itemsInOrder,
  phasesOf,
  scopeOf,
  scopeOfTask,
  tryEvaluate,
} from "../interpreter/queries.ts";
import type { State } from "../interpreter/state.ts";

type Cuts = RunRecord["cuts"];

/** A `take` under these keys leaves out no work. */
const NOT_WORK: PhaseKey[] = ["when", "require", "summary", "writes"];

export function cutsOf(state: State): Cuts {
  return allFrames(state).flatMap((frame) => {
    const { workflow } = frame.facts;
    const caller = callerIdOf(state, frame);
    const scope = [scopeOf(state, frame.facts)];
    const inPhases = phasesOf(state, frame).flatMap((run) => {
      const { spec } = run.facts;
      const references = run.context ? referencesOf(spec, (key) => !NOT_WORK.includes(key)) : [];
      const scopes = (reference: Reference) =>
        variesByItem(reference) ? itemsInOrder(state, run).map(({ task }) => scopeOfTask(state, task)) : scope;
      return measure(references, scopes, printAgentId({ caller, phase: spec.id }));
    });
    const values = frame.conclusion ? [workflow.return, workflow.report ?? []].flat() : [];
    return [...inPhases, ...measure(values.flatMap(referencesIn), () => scope, caller && printAgentId(caller))];
  });
}

function measure(references: Reference[], scopes: (reference: Reference) => Scope[], phase: string | undefined): Cuts {
  const cutting = references.filter(({ filters }) => filters.some(({ name }) => name === "take"));
  return [...new Map(cutting.map((reference) => [reference.text, reference])).values()].flatMap((reference) => {
    const cut = scopes(reference).reduce((sum, scope) => sum + cutBy(reference, scope), 0);
    return cut > 0 ? [{ phase, reference: reference.text, cut }] : [];
  });
}

function cutBy(reference: Reference, scope: Scope): number {
  return reference.filters.reduce((sum, filter, index) => {
    if (filter.name !== "take") return sum;
    const before = tryEvaluate(() => evaluate({ ...reference, filters: reference.filters.slice(0, index) }, scope));
    return sum + (Array.isArray(before) ? Math.max(0, before.length - filter.size) : 0);
  }, 0);
}
