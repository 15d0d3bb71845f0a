// The one rule for which phase waits for which. The compiler's ranks, the interpreter and the pictures all follow it.

import type { Phase, PhaseIndex } from "./plan.ts";
import { isApproval } from "./steps.ts";

/** The settings of a run that change the order. */
export interface Conditions {
  sandbox: boolean;
  sequential: boolean;
}

/** Whether the phase cannot change anything. */
export function isPure({ purity }: Phase, { sandbox }: Pick<Conditions, "sandbox">): boolean {
  return purity === "pure" || (purity === "sandboxed" && sandbox);
}

/** Whether the phase waits for every earlier phase to end. */
export function runsAlone(phase: Phase, conditions: Conditions): boolean {
  return conditions.sequential || !isPure(phase, conditions);
}

/** Whether every later phase waits for this one to end. */
export function isGate(phase: Phase, conditions: Conditions): boolean {
  return (
    runsAlone(phase, conditions) || phase.require !== undefined || phase.mustFinish === true || isApproval(phase.step)
  );
}

/** The phases that it reads and that must end before it begins: all but the one that it streams from. */
export function awaitedReads({ reads, streamsFrom }: Phase): PhaseIndex[] {
  return streamsFrom === undefined ? reads : reads.filter((read) => read !== streamsFrom);
}

/** All that one phase waits for directly. Two phases may overlap unless a chain of these keeps them apart. */
export interface Waits {
  /** It begins after every earlier phase has ended. */
  alone: boolean;
  /** It begins after this gate, the nearest before it, has ended. Each gate follows the one before it. */
  gate: PhaseIndex | undefined;
  /** It begins after these have ended. */
  reads: PhaseIndex[];
  /** Each of its items begins after an item of this phase has ended, and it ends after this phase. */
  stream: PhaseIndex | undefined;
}

export function waitsOf(phases: Phase[], conditions: Conditions): Waits[] {
  let gate: PhaseIndex | undefined;
  let lastAlone = -1;
  return phases.map((phase, index) => {
    const alone = runsAlone(phase, conditions);
    const { streamsFrom = -1 } = phase;
    const source = phases[streamsFrom];
    // A source that is sure to have ended by then is read like any other phase.
    const streams = source && !alone && streamsFrom > lastAlone && !isGate(source, conditions);
    const waits = {
      alone,
      gate,
      reads: streams ? awaitedReads(phase) : phase.reads,
      stream: streams ? streamsFrom : undefined,
    };
    if (alone) lastAlone = index;
    if (isGate(phase, conditions)) gate = index;
    return waits;
  });
}
