import type { JsonObject } from "../../ir/common/json.ts";
import type { Plan } from "../../ir/plan/plan.ts";
import type { Effect, Event } from "./events.ts";
import { interpret } from "./interpret.ts";
import type { State } from "./state.ts";

/** Runs a plan as far as it goes when each effect is answered at once, or never. */
export function play(
  plan: Plan,
  start: State,
  args: JsonObject,
  answer: (effect: Effect, state: State) => Event | undefined,
): State {
  let state = start;
  const events: Event[] = [{ type: "begin", args }];
  for (const event of events) {
    const [next, effects] = interpret(plan, state, event);
    state = next;
    for (const effect of effects) {
      const reply = answer(effect, state);
      if (reply) events.push(reply);
    }
  }
  return state;
}
