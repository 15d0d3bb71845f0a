// Lowers the values that stand for a result: a value step's, and the `return` of a block or a workflow.

import type { Node } from "../../grammar/tree.ts";
import type { Value } from "../plan/plan.ts";
import { type Type, UNKNOWN } from "../types/type.ts";
import type { PhaseSymbol } from "./model.ts";
import type { Outline } from "./outline.ts";
import type { Templates } from "./templates.ts";
import { typeOfField } from "./visibility.ts";

/** Also sets the symbol's `result`. */
export function lowerResult({ stepKeys, symbol, inner }: Outline, templates: Templates): Value {
  const node = stepKeys.get("value");
  const value = node && templates.value(node, { key: "value", phase: symbol });
  const result = value
    ? { value, type: templates.typeOf(value) }
    : lowerReturn(stepKeys.get("return"), symbol, inner, templates);
  symbol.result = result.type;
  return result.value;
}

/** Without a node, it is the last phase's `results`. `block` is absent for the workflow's own. */
export function lowerReturn(
  node: Node | undefined,
  block: PhaseSymbol | undefined,
  phases: Outline[],
  templates: Templates,
): { value: Value; type: Type } {
  const value = node && templates.value(node, { key: "return", phase: block });
  if (value) return { value, type: templates.typeOf(value) };
  const last = phases.at(-1)?.symbol;
  const reference = { root: last?.index ?? 0, path: ["results"], text: `{${last?.id}.results}`, filters: [] };
  return { value: { kind: "reference", reference }, type: last ? typeOfField(last, "ended", "results") : UNKNOWN };
}
