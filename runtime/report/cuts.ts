// What each `take` or `tail` left out of a list. Evaluation is pure, so it is worked out afterwards and the interpreter
// need not track it.

import { cutBy, mayCut, type Scope } from "../../ir/evaluation/evaluate.ts";
import type { Reference, Workflow } from "../../ir/plan/plan.ts";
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
import type { Frame, State } from "../interpreter/state.ts";

type Cuts = RunRecord["cuts"];

/** The references of a workflow that may leave work out: for each phase, and in its value and report. */
type Cutting = { phases: Reference[][]; values: Reference[] };

/** A cut under these keys leaves out no work. */
const NOT_WORK: PhaseKey[] = ["when", "until", "require", "otherwise", "summary", "model", "writes"];

export function cutsOf(state: State): Cuts {
  const known = new Map<Workflow, Cutting>();
  return allFrames(state).flatMap((frame) => {
    const { workflow } = frame.facts;
    const cutting = known.get(workflow) ?? cuttingIn(workflow);
    known.set(workflow, cutting);
    return cutsIn(state, frame, cutting);
  });
}

function cuttingIn(workflow: Workflow): Cutting {
  const distinct = (all: Reference[]) => [...new Map(all.filter(mayCut).map((each) => [each.text, each])).values()];
  return {
    phases: workflow.phases.map((phase) => distinct(referencesOf(phase, (key) => !NOT_WORK.includes(key)))),
    values: distinct([workflow.return, workflow.report ?? []].flat().flatMap(referencesIn)),
  };
}

function cutsIn(state: State, frame: Frame, { phases, values }: Cutting): Cuts {
  const caller = callerIdOf(frame);
  const shared = () => [scopeOf(state, frame.facts)];
  const inPhases = phasesOf(state, frame).flatMap((run, index) =>
    (run.context ? (phases[index] ?? []) : []).flatMap((reference) => {
      const scopes = variesByItem(reference)
        ? itemsInOrder(state, run).map(({ task }) => scopeOfTask(state, task))
        : shared();
      return measure(reference, scopes, printAgentId({ caller, phase: run.facts.spec.id }));
    }),
  );
  const inValues = frame.conclusion ? values : [];
  return inPhases.concat(inValues.flatMap((reference) => measure(reference, shared(), caller && printAgentId(caller))));
}

function measure(reference: Reference, scopes: Scope[], phase: string | undefined): Cuts {
  const cuts = scopes.map((scope) => tryEvaluate(() => cutBy(reference, scope)));
  const cut = cuts.reduce((sum: number, each) => (typeof each === "number" ? sum + each : sum), 0);
  return cut > 0 ? [{ phase, reference: reference.text, cut }] : [];
}
