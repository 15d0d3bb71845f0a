// Tells a phase's jobs what they share with their siblings, so that a provider can cache it.

import { render } from "../../ir/evaluation/evaluate.ts";
import { optimise } from "../../ir/optimise/index.ts";
import type { Transition } from "./events.ts";
import { scopeOf, tryEvaluate } from "./scope.ts";
import type { PhaseContext } from "./state.ts";

/** `count` is the number of the phase's items, if that is known. */
export function sharedIn(
  { plan, state }: Transition,
  { spec, frame }: PhaseContext,
  count: number | undefined,
): PhaseContext["shared"] {
  const { shared, votes } = (state.options.optimise && optimise(plan).get(spec)) || {};
  if (!shared && !votes) return undefined;
  const prefix = tryEvaluate(() => render(shared?.prefix ?? [], scopeOf(state, frame)));
  let siblings = count;
  for (let up = shared?.up ?? 0, { call } = frame; up > 0 && call; up--, call = call.context.frame.call)
    siblings = siblings && call.context.count && siblings * call.context.count;
  const voters = votes && votes.first > 1 ? votes.first : undefined;
  if (siblings === 1 && !voters) return undefined;
  return { length: typeof prefix === "string" ? prefix.length : 0, siblings, voters };
}
