// Which phases a reference can read from where it stands, and which of their fields.

import { phaseField } from "../types/built-in.ts";
import { type Type, UNKNOWN } from "../types/type.ts";
import type { PhaseSymbol, ReferencePosition, UseKey } from "./model.ts";

/** `enclosing`: the reference is in its step or `until`. `hidden`: it is in a block that the reference is outside of. */
export type Relation = "ended" | "enclosing" | "later" | "hidden";

const BEFORE_THE_STEP: UseKey[] = ["when", "over", "max"];
const AFTER_THE_STEP: UseKey[] = ["require", "otherwise"];

export const ENDED_FIELDS = {
  single: ["results", "result", "completed", "failures", "changed"],
  fanout: ["results", "completed", "failures", "changed"],
  repeat: ["results", "completed", "failures", "changed", "last", "done"],
};

/** The phase at the level of `symbol` that is or holds `phase`. */
export function atLevelOf(symbol: PhaseSymbol, phase: PhaseSymbol | undefined): PhaseSymbol | undefined {
  let at = phase;
  while (at && at.depth > symbol.depth) at = at.parent;
  return at?.parent === symbol.parent ? at : undefined;
}

export function relationOf(symbol: PhaseSymbol, { phase, key }: ReferencePosition): Relation {
  if (symbol.parent === phase && (!phase || key === "return")) return "ended";
  const at = atLevelOf(symbol, phase);
  if (!at) return "hidden";
  if (at !== symbol) return symbol.index < at.index ? "ended" : "later";
  if (at === phase && BEFORE_THE_STEP.includes(key)) return "later";
  return at === phase && AFTER_THE_STEP.includes(key) ? "ended" : "enclosing";
}

/** How many blocks lie between the reference and the level of the phase. A block's `return` is inside the block. */
export function levelsUp(symbol: PhaseSymbol, { phase, key }: ReferencePosition): number {
  return (phase ? phase.depth + Number(key === "return") : 0) - symbol.depth;
}

export function fieldNamesOf({ kind, ordered }: PhaseSymbol, relation: Relation): string[] {
  if (relation !== "enclosing") return relation === "ended" ? ENDED_FIELDS[kind] : [];
  if (kind === "fanout") return ["item", "index", ...(ordered ? ["results", "completed", "last"] : [])];
  return kind === "repeat" ? ["round", "results", "last"] : [];
}

export function typeOfField(symbol: PhaseSymbol, relation: Relation, field: string): Type {
  return phaseField(relation === "enclosing" ? { ...symbol, result: symbol.earlier } : symbol, field) ?? UNKNOWN;
}

/** Empty for a phase that cannot be read from there. */
export function fieldsAt(symbol: PhaseSymbol, position: ReferencePosition): Map<string, Type> {
  const relation = relationOf(symbol, position);
  return new Map(fieldNamesOf(symbol, relation).map((field) => [field, typeOfField(symbol, relation, field)]));
}

export function isVisible(symbol: PhaseSymbol, position: ReferencePosition): boolean {
  return fieldNamesOf(symbol, relationOf(symbol, position)).length > 0;
}

/** The innermost fan-out whose step holds the reference. */
export function fanoutAround(position: ReferencePosition): PhaseSymbol | undefined {
  let at = position.phase;
  while (at && (at.kind !== "fanout" || relationOf(at, position) !== "enclosing")) at = at.parent;
  return at;
}

/** Absent where there is no `item`. */
export function itemAt(position: ReferencePosition): Type | undefined {
  return fanoutAround(position)?.item;
}
