// Types and lowers the phases of one level, with the blocks inside them.

import type { Phase, Step } from "../plan/plan.ts";
import { agentOf } from "../plan/steps.ts";
import { lowerResolver } from "./agent.ts";
import { inferEarlierResults } from "./earlier-results.ts";
import { purityOf } from "./effects.ts";
import { lengthOf, linkPhases } from "./graph.ts";
import { lowerItems } from "./items.ts";
import { isEarlierField, type PhaseModel } from "./model.ts";
import type { Outline } from "./outline.ts";
import { analyseStep, type Context } from "./step.ts";

/** What the phases of a block take over from the phases around them. */
interface Enclosure {
  /** Other items may run beside them in one tree, with nothing to keep their writes apart. */
  unisolated: boolean;
  /** The `writeIsolation` that their children must be told. */
  sentence: string | undefined;
  /** The types of their earlier results have been inferred with an enclosing phase's. */
  inferred: boolean;
}

export const TOP_LEVEL: Enclosure = { unisolated: false, sentence: undefined, inferred: false };

export function analysePhases(outlines: Outline[], around: Enclosure, context: Context): PhaseModel[] {
  return outlines.map((outline) => {
    const model = analysePhase(outline, around, context);
    // Of two phases with one id, a later reference more likely means the nearer.
    if (outline.symbol.id) context.templates.scope.phases.set(outline.symbol.id, outline.symbol);
    return model;
  });
}

function enclosureOf({ keys, symbol, computed }: Outline, around: Enclosure): Enclosure {
  const concurrent = symbol.kind === "fanout" && !symbol.ordered;
  const own = keys.string("writeIsolation")?.value;
  return {
    unisolated: (concurrent || around.unisolated) && !keys.has("isolation") && !keys.has("writeIsolation"),
    sentence: own && around.sentence ? `${around.sentence} ${own}` : (own ?? around.sentence),
    inferred: around.inferred || (symbol.ordered && computed),
  };
}

function analysePhase(outline: Outline, around: Enclosure, context: Context): PhaseModel {
  const { keys, stepKeys, kind, symbol, callee } = outline;
  const { templates } = context;
  const firstUse = templates.uses.length;
  const condition = (key: "when" | "until" | "require") => {
    const node = keys.string(key);
    return node && templates.reference(node, { key, phase: symbol }, "condition");
  };

  const within = enclosureOf(outline, around);
  if (within.inferred && !around.inferred) inferEarlierResults(outline, templates);
  const when = condition("when");
  const { over, max, bounds } = lowerItems(outline, templates);
  const inner = analysePhases(outline.inner, within, context);
  const { step, roles = [] } = analyseStep(outline, inner, within.unisolated, context);
  if (inner.length > 0) linkPhases(inner);
  const [until, require] = [condition("until"), condition("require")];
  const otherwise = keys.string("otherwise");
  const limit = keys.get("concurrency");

  const purity = keys.has("isolation") ? "impure" : purityOf(step, callee, inner);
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
  if (over) lowered.over = over;
  if (max) lowered.max = max;
  if (when) lowered.when = when;
  if (until) lowered.until = until;
  if (require) lowered.require = require;
  if (otherwise) lowered.otherwise = templates.text(otherwise, { key: "otherwise", phase: symbol });
  if (limit?.kind === "scalar") lowered.concurrency = Number(limit.value);
  Object.assign(lowered, isolationOf(outline, step, within, context));
  if (symbol.ownReads.some(({ use, field }) => isEarlierField(field) && use.key !== "until"))
    lowered.readsEarlier = true;

  const usesWithin = templates.uses.slice(firstUse);
  const uses = inner.length > 0 ? usesWithin.filter(({ phase }) => phase === symbol) : usesWithin;
  const length = callee?.rank ?? lengthOf(inner);
  const concurrent = kind === "fanout" && !symbol.ordered;
  return { symbol, keys, stepKeys, lowered, uses, usesWithin, inner, length, concurrent, roles, callee };
}

function isolationOf(
  { keys, stepKeys, symbol }: Outline,
  step: Step,
  { sentence }: Enclosure,
  { library, templates }: Context,
): Partial<Phase> {
  const isTold = keys.has("writeIsolation") || (agentOf(step) !== undefined && step.writes.kind !== "nothing");
  const resolve = lowerResolver(stepKeys.get("resolve") ?? keys.get("resolve"), library, templates.scope.reporter);
  return {
    ...(isTold && sentence && { writeIsolation: sentence }),
    ...(keys.has("isolation") && { isolation: "worktree" }),
    ...(symbol.delivery && { delivery: symbol.delivery }),
    ...(resolve && { resolve }),
  };
}
