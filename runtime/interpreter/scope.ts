import type { Json } from "../../ir/common/json.ts";
import { blockScope, EvaluationError, type Scope } from "../../ir/evaluation/evaluate.ts";
import type { OwnField } from "../../ir/plan/plan.ts";
import { earlierList } from "./earlier.ts";
import { NO_OUTPUTS, resultOf } from "./outputs.ts";
import type { FrameFacts, State, TaskFacts } from "./state.ts";
import { at } from "./table.ts";

/** Where one item or round stands. */
type Place = Pick<TaskFacts, "context" | "item" | "index">;

/** What references in a frame read, and with a `place`, those in the step of one of its phases. */
export function scopeOf(state: State, { workflow, args, firstPhase, call }: FrameFacts, place?: Place): Scope {
  const local: Scope = (root) => {
    if (root === "args") return args;
    if (typeof root === "number") return at(state.phases, firstPhase + root).outputs ?? NO_OUTPUTS;
    if (!place) return null;
    if (root === "item") return ownField(place, root);
    return "own" in root ? ownField(place, root.own) : null;
  };
  return workflow.block && call ? blockScope(scopeAt(state, call), local) : local;
}

export function scopeAt(state: State, place: Place): Scope {
  return scopeOf(state, place.context.frame, place);
}

function ownField({ context: { earlier }, item, index }: Place, field: OwnField): Json {
  switch (field) {
    case "item":
      return item.value;
    case "index":
      return index;
    case "round":
      return index + 1;
    case "last":
      return earlier ? resultOf(earlier.ending) : null;
    case "results":
    case "completed":
      return earlierList(earlier, field);
  }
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
