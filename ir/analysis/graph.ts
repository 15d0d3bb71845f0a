import { canonical } from "../common/json.ts";
import { elementSource } from "../evaluation/items.ts";
import { type Conditions, isGate, isPure, runsAlone } from "../plan/order.ts";
import { calleeOf, schemaOf } from "../plan/steps.ts";
import { nullable } from "../types/type.ts";
import { widen } from "../types/widen.ts";
import type { PhaseModel, Read, Use } from "./model.ts";
import { atLevelOf } from "./visibility.ts";

/** Fills in what the plan says about the phases of one level in relation to each other. */
export function linkPhases(phases: PhaseModel[]): void {
  for (const { symbol, lowered } of phases) {
    for (const { use, field } of symbol.reads) {
      const at = atLevelOf(symbol, use.phase);
      const reader = at && at !== symbol ? phases[at.index]?.lowered : undefined;
      if (reader && reader.reads.at(-1) !== symbol.index) reader.reads.push(symbol.index);
      if (reader && field === "failures") lowered.failuresRead = true;
    }
    // `otherwise` is only the message for a repeat that must finish.
    const readsDone = ({ use, field }: Read) => field === "done" && use.key !== "otherwise";
    if (symbol.kind === "repeat" && !symbol.reads.some(readsDone)) lowered.mustFinish = true;
  }
  for (const phase of phases) linkSource(phase, phases);
  rank(phases);
}

function linkSource(phase: PhaseModel, phases: PhaseModel[]): void {
  const { symbol, lowered, concurrent, usesWithin } = phase;
  const reference = lowered.over?.kind === "reference" ? lowered.over.reference : undefined;
  const source = typeof reference?.root === "number" ? phases[reference.root] : undefined;
  if (!source) return;
  const { index } = source.symbol;
  if (reference?.path[0] === "failures") {
    // A value or a question can describe what was dropped, but not do it again.
    if (lowered.step.form !== "value" && lowered.step.form !== "ask")
      lowered.recovers = { phase: index, sameSchema: haveSameResult(phase, source) };
    return;
  }
  const overlaps = concurrent && source.concurrent && isPure(lowered, DEFAULTS) && isPure(source.lowered, DEFAULTS);
  const isForItems = (use: Use) => use.phase !== symbol || !["over", "require", "otherwise"].includes(use.key);
  const needsWhole =
    symbol.ownReads.some(({ field }) => field === "index") ||
    usesWithin.some((use) => isForItems(use) && use.reads.some(({ root }) => root === source.symbol));
  if (overlaps && !needsWhole && elementSource(lowered.over)) lowered.streamsFrom = index;
}

function haveSameResult(
  { lowered: { step: a }, symbol: ours }: PhaseModel,
  { lowered: { step: b }, symbol: theirs }: PhaseModel,
): boolean {
  // A block has no schema, so there the types must agree.
  if (a.form === "block" || b.form === "block") {
    const wanted = nullable(theirs.result);
    return widen(wanted, ours.result) === wanted;
  }
  const [left = null, right = null] = [schemaOf(a), schemaOf(b)];
  return a.form === b.form && calleeOf(a) === calleeOf(b) && (left === right || canonical(left) === canonical(right));
}

/** The steps on the longest path through these phases. A step without phases is one. */
export function lengthOf(phases: PhaseModel[]): number {
  return phases.reduce((most, { lowered }) => Math.max(most, lowered.rank), 1);
}

/** A plan does not know the settings of its runs, so ranks and streams assume the defaults. */
const DEFAULTS: Conditions = { sandbox: true, sequential: false };

/** A phase's rank is the length of the longest chain of phases that wait for it. */
function rank(phases: PhaseModel[]): void {
  const afterReaders = new Array<number>(phases.length).fill(0);
  let afterAll = 0;
  let afterAlone = 0;
  for (const { symbol, lowered, length } of phases.toReversed()) {
    lowered.rank =
      length + (isGate(lowered, DEFAULTS) ? afterAll : Math.max(afterAlone, afterReaders[symbol.index] ?? 0));
    for (const read of lowered.reads) afterReaders[read] = Math.max(afterReaders[read] ?? 0, lowered.rank);
    afterAll = Math.max(afterAll, lowered.rank);
    if (runsAlone(lowered, DEFAULTS)) afterAlone = lowered.rank;
  }
}
