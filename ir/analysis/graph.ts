import { canonical } from "../common/json.ts";
import { elementSource } from "../evaluation/items.ts";
import { type Conditions, isGate, isPure, runsAlone } from "../plan/order.ts";
import type { Step } from "../plan/plan.ts";
import { agentOf, calleeOf } from "../plan/steps.ts";
import type { PhaseModel } from "./model.ts";

/** Fills in what the plan says about phases in relation to each other. */
export function linkPhases(phases: PhaseModel[]): void {
  for (const { symbol, lowered } of phases) {
    for (const { use, field } of symbol.reads) {
      const reader = use.phase === symbol ? undefined : phases[use.phase?.index ?? -1]?.lowered;
      if (reader && reader.reads.at(-1) !== symbol.index) reader.reads.push(symbol.index);
      if (reader && field === "failures") lowered.failuresRead = true;
    }
  }
  for (const phase of phases) linkSource(phase, phases);
  rank(phases);
}

function linkSource({ lowered, concurrent, uses }: PhaseModel, phases: PhaseModel[]): void {
  const reference = lowered.over?.kind === "reference" ? lowered.over.reference : undefined;
  const source = typeof reference?.root === "number" ? phases[reference.root] : undefined;
  if (!source) return;
  const { index } = source.symbol;
  if (reference?.path[0] === "failures") {
    lowered.recovers = { phase: index, sameSchema: haveSameResult(lowered.step, source.lowered.step) };
    return;
  }
  const overlaps = concurrent && source.concurrent && isPure(lowered, DEFAULTS) && isPure(source.lowered, DEFAULTS);
  const needsWhole = uses.some(
    ({ key, reads }) => key !== "over" && key !== "require" && reads.some(({ root }) => root === source.symbol),
  );
  if (overlaps && !needsWhole && elementSource(lowered.over)) lowered.streamsFrom = index;
}

function haveSameResult(a: Step, b: Step): boolean {
  const [left = null, right = null] = [agentOf(a)?.schema, agentOf(b)?.schema];
  return a.form === b.form && calleeOf(a) === calleeOf(b) && (left === right || canonical(left) === canonical(right));
}

/** A plan does not know the settings of its runs, so ranks and streams assume the defaults. */
const DEFAULTS: Conditions = { sandbox: true, sequential: false };

/** A phase's rank is the length of the longest chain of phases that wait for it. */
function rank(phases: PhaseModel[]): void {
  const afterReaders = new Array<number>(phases.length).fill(0);
  let afterAll = 0;
  let afterAlone = 0;
  for (const { symbol, lowered, callee } of phases.toReversed()) {
    lowered.rank =
      (callee?.rank ?? 1) +
      (isGate(lowered, DEFAULTS) ? afterAll : Math.max(afterAlone, afterReaders[symbol.index] ?? 0));
    for (const read of lowered.reads) afterReaders[read] = Math.max(afterReaders[read] ?? 0, lowered.rank);
    afterAll = Math.max(afterAll, lowered.rank);
    if (runsAlone(lowered, DEFAULTS)) afterAlone = lowered.rank;
  }
}
