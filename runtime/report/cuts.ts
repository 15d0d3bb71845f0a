// The items that a `take` or `tail` in `over` left out. Evaluation is pure, so it is worked out afterwards and the
// interpreter need not track it.

import { cutBy, mayCut } from "../../ir/evaluation/evaluate.ts";
import { referencesIn } from "../../ir/plan/references.ts";
import type { RunRecord } from "../contracts/record.ts";
import { printAgentId } from "../identity/agent-id.ts";
import { allFrames, callerIdOf, phasesOf, scopeOf, tryEvaluate } from "../interpreter/queries.ts";
import type { State } from "../interpreter/state.ts";

export function cutsOf(state: State): RunRecord["cuts"] {
  return allFrames(state).flatMap((frame) =>
    phasesOf(state, frame).flatMap(({ facts: { spec }, context }) =>
      (context && spec.over ? referencesIn(spec.over).filter(mayCut) : []).flatMap((reference) => {
        const cut = tryEvaluate(() => cutBy(reference, scopeOf(state, frame.facts)));
        const phase = printAgentId({ caller: callerIdOf(frame), phase: spec.id });
        return typeof cut === "number" && cut > 0 ? { phase, reference: reference.text, cut } : [];
      }),
    ),
  );
}
