// Types and lowers one phase.

import type { Bounds, Phase, Value } from "../plan/plan.ts";
import { mayBeNull, type Type, UNKNOWN, withoutNull } from "../types/type.ts";
import type { CheckedObject } from "./checked-object.ts";
import { purityOf } from "./effects.ts";
import type { PhaseModel, PhaseSymbol } from "./model.ts";
import type { PhaseKeys } from "./phase-keys.ts";
import { analyseStep, type Context } from "./step.ts";
import type { Templates } from "./templates.ts";

export function analysePhase({ keys, stepKeys, kind }: PhaseKeys, symbol: PhaseSymbol, context: Context): PhaseModel {
  const { templates } = context;
  const firstUse = templates.uses.length;
  const condition = (key: "when" | "require") => {
    const node = keys.string(key);
    return node && templates.reference(node, { key, phase: symbol }, "condition");
  };

  const when = condition("when");
  const over = lowerOver(keys, symbol, templates);
  const { item, bounds } = kind === "single" ? ONE_ITEM : itemsOf(over, templates);
  symbol.item = item;
  symbol.most = bounds.max ?? Infinity;

  const limit = keys.get("concurrency");
  const concurrency = limit?.kind === "scalar" ? Number(limit.value) : undefined;
  const concurrent = kind === "fanout" && (!limit || Number(concurrency) > 1);
  const worktree = keys.has("isolation");
  const unisolated = concurrent && !worktree && !keys.has("writeIsolation");
  const { step, result, role, callee } = analyseStep(stepKeys, symbol, unisolated, context);
  symbol.result = result;
  const require = condition("require");

  const purity = worktree ? "impure" : purityOf(step, callee);
  const lowered: Phase = {
    id: symbol.id,
    kind,
    step,
    reads: [],
    purity,
    failuresRead: false,
    rank: 0,
    items: { ...bounds },
  };
  const writeIsolation = keys.string("writeIsolation");
  if (over) lowered.over = over;
  if (when) lowered.when = when;
  if (require) lowered.require = require;
  if (concurrency) lowered.concurrency = concurrency;
  if (writeIsolation) lowered.writeIsolation = writeIsolation.value;
  if (worktree) lowered.isolation = "worktree";
  return { symbol, keys, stepKeys, lowered, uses: templates.uses.slice(firstUse), concurrent, role, callee };
}

function lowerOver(keys: CheckedObject, phase: PhaseSymbol, templates: Templates): Value | undefined {
  const node = keys.get("over");
  if (node?.kind === "array") return templates.value(node, { key: "over", phase });
  const reference = node?.kind === "string" ? templates.reference(node, { key: "over", phase }, "list") : undefined;
  return reference && { kind: "reference", reference };
}

interface Items {
  item: Type | undefined;
  bounds: Bounds;
}

const ONE_ITEM: Items = { item: undefined, bounds: { min: 1, max: 1 } };

function itemsOf(over: Value | undefined, templates: Templates): Items {
  const list = over && templates.typeOf(over).variants[0];
  if (list?.kind !== "list") return { item: UNKNOWN, bounds: { min: 0, max: null } };
  const item = withoutNull(list.element);
  if (over?.kind === "constant" && Array.isArray(over.value)) {
    const count = over.value.filter((element) => element !== null).length;
    return { item, bounds: { min: count, max: count } };
  }
  if (over?.kind === "list") {
    const min = over.elements.filter((element) => !mayBeNull(templates.typeOf(element))).length;
    return { item, bounds: { min, max: over.elements.length } };
  }
  const min = mayBeNull(list.element) ? 0 : Math.min(list.min, Number.MAX_SAFE_INTEGER);
  return { item, bounds: { min, max: Number.isSafeInteger(list.max) ? list.max : null } };
}
