import type { Json } from "../../ir/common/json.ts";
import { EvaluationError, type Scope } from "../../ir/evaluation/evaluate.ts";
import { NO_OUTPUTS } from "./outputs.ts";
import type { FrameFacts, State } from "./state.ts";
import { at } from "./table.ts";

export function scopeOf(state: State, { args, firstPhase }: FrameFacts, item: Json = null): Scope {
  return (root) => {
    if (root === "item") return item;
    return root === "args" ? args : (at(state.phases, firstPhase + root).outputs ?? NO_OUTPUTS);
  };
}

/** Gives an evaluation's error as a value, since the run goes on after it. */
export function tryEvaluate<T>(evaluation: () => T): T | EvaluationError {
  try {
    return evaluation();
  } catch (error) {
    if (error instanceof EvaluationError) return error;
    if (!(error instanceof RangeError && error.message === "Invalid string length")) throw error;
    return new EvaluationError(
      "The inserted values are more than one text can hold. Insert less, as with `| chunk N`.",
    );
  }
}
