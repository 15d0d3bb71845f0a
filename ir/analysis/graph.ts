import { canonical } from "../common/json.ts";
import { elementSource } from "../evaluation/items.ts";
import type { Step } from "../plan/plan.ts";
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
  const overlaps = concurrent && source.concurrent && lowered.purity !== "impure" && source.lowered.purity !== "impure";
  const needsWhole = uses.some(
    ({ key, reads }) => key !== "over" && key !== "require" && reads.some(({ root }) => root === source.symbol),
  );
  if (overlaps && !needsWhole && elementSource(lowered.over)) lowered.streamsFrom = index;
}

function haveSameResult(a: Step, b: Step): boolean {
  if (a.form === "call" && b.form === "call") return a.callee === b.callee;
  if (a.form !== "prompt" || b.form !== "prompt") return a.form === b.form;
  return a.agent.schema === b.agent.schema || canonical(a.agent.schema ?? null) === canonical(b.agent.schema ?? null);
}

/** Every later phase waits for one that is impure or has a `require`, and an impure one waits for all before it. */
function rank(phases: PhaseModel[]): void {
  const afterReaders = new Array<number>(phases.length).fill(0);
  let afterAll = 0;
  let afterImpure = 0;
  for (const { symbol, lowered, callee } of phases.toReversed()) {
    const blocksAll = lowered.purity === "impure" || lowered.require !== undefined;
    lowered.rank =
      (callee?.rank ?? 1) + (blocksAll ? afterAll : Math.max(afterImpure, afterReaders[symbol.index] ?? 0));
    for (const read of lowered.reads) afterReaders[read] = Math.max(afterReaders[read] ?? 0, lowered.rank);
    afterAll = Math.max(afterAll, lowered.rank);
    if (lowered.purity === "impure") afterImpure = lowered.rank;
  }
}
