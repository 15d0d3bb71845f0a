// Turns the rule in ir/plan/order.ts into what a picture shows: edges, stages, overlaps and sentences.
import { type Conditions, isPure, type Waits, waitsOf } from "../../../ir/plan/order.ts";
import type { Phase, PhaseIndex } from "../../../ir/plan/plan.ts";
import { referencesOf, selectorsOf } from "../../../ir/plan/references.ts";
import { isCall } from "../../../ir/plan/steps.ts";
import type { Edge, EdgeKind, PhaseDescription } from "./description.ts";
import { names } from "./words.ts";

export type Timing = Pick<PhaseDescription, "stage" | "starts" | "overlaps">;

/** Pairs grow with the square of the phases, so a larger workflow shows overlaps only by its edges. */
const MOST_PHASES_PAIRED = 256;

/** When each phase starts. An `order` edge is given only where no other edges imply it. */
export function schedule(phases: Phase[], conditions: Conditions): { timing: Timing; edges: Edge[] }[] {
  const waits = waitsOf(phases, conditions);
  const overlaps = phases.length <= MOST_PHASES_PAIRED ? overlapsOf(waits) : [];
  const id = (index: PhaseIndex) => phases[index]?.id ?? "";
  const stages: number[] = [];
  /** The phases whose end nothing waits for yet. */
  const unawaited = new Set<PhaseIndex>();
  let lastAlone = -1;

  function reasons({ gate = -1, reads, stream }: Waits, gateMatters: boolean): string[] {
    const others = reads.filter((from) => from > lastAlone && from !== gate).map(id);
    const all = [
      gateMatters && `After ${id(gate)}, ${gate === lastAlone ? "which runs alone" : "whose requirement must hold"}.`,
      others.length > 0 && `After ${names(others)}, which it reads.`,
      stream !== undefined && `Streams from ${id(stream)}: each item starts as soon as its own input exists.`,
    ].filter((reason) => reason !== false);
    return all.length > 0 ? all : ["At once."];
  }

  return phases.map((phase, index) => {
    const own = waits[index] as Waits;
    const { alone, gate = -1, stream } = own;
    const inputs = inputsOf(phase, stream);
    const gated = gate >= 0 && phase.reads.every((from) => from < gate);
    const awaited = alone ? [...unawaited].filter((from) => !inputs.has(from)) : gated ? [gate] : [];
    const links = [...inputs].flatMap(([from, kinds]) => [...kinds].map((kind) => ({ from, kind })));
    for (const from of awaited) links.push({ from, kind: "order" });
    const starts = alone
      ? [`${index === 0 ? "First" : "After all earlier phases"}, and alone: ${whyAlone(phase, conditions)}.`]
      : reasons(own, gated || inputs.has(gate));
    const beside = overlaps[index]?.map(id);
    if (beside?.length) starts.push(`May overlap ${names(beside)}.`);
    const stage = links.reduce((latest, { from }) => Math.max(latest, stages[from] ?? 0), 0) + 1;

    for (const { from } of links) unawaited.delete(from);
    unawaited.add(index);
    stages.push(stage);
    if (alone) lastAlone = index;
    const edges = links.map(({ from, kind }) => ({ from: id(from), to: phase.id, kind }));
    return { timing: { stage, starts, overlaps: beside }, edges };
  });
}

/** For each phase, those that may be running at the same time. Sets of phases are bit masks. */
function overlapsOf(waits: Waits[]): PhaseIndex[][] {
  const bit = (index: PhaseIndex) => 1n << BigInt(index);
  const endedAtStart: bigint[] = [];
  const endedAtEnd: bigint[] = [];
  for (const [index, { alone, gate = -1, reads, stream = -1 }] of waits.entries()) {
    const awaited = [gate, ...reads].reduce((set, from) => set | (endedAtEnd[from] ?? 0n), endedAtStart[stream] ?? 0n);
    const ended = alone ? bit(index) - 1n : awaited;
    endedAtStart.push(ended);
    endedAtEnd.push(ended | bit(index) | (endedAtEnd[stream] ?? 0n));
  }
  const apart = (a: PhaseIndex, b: PhaseIndex) => a === b || (endedAtStart[Math.max(a, b)] ?? 0n) & bit(Math.min(a, b));
  return waits.map((_, one) => [...waits.keys()].filter((other) => !apart(one, other)));
}

function whyAlone(phase: Phase, conditions: Conditions): string {
  if (isPure(phase, conditions)) return "the run is sequential";
  if (phase.isolation) return "its worktrees start from one snapshot";
  if (phase.purity === "sandboxed") return "without the sandbox it could write";
  if (phase.step.writes.kind !== "nothing") return "it may write";
  return isCall(phase.step) ? "the workflow that it calls is not pure" : "its tools may act beyond the files";
}

function inputsOf(phase: Phase, stream: PhaseIndex | undefined): Map<PhaseIndex, Set<EdgeKind>> {
  const inputs = new Map(phase.reads.map((from) => [from, new Set<EdgeKind>()]));
  for (const conditional of [false, true]) {
    const references = referencesOf(phase, (key) => conditional === (key === "when" || key === "require"));
    for (const { root, path } of references.flatMap(selectorsOf)) {
      const kinds = typeof root === "number" ? inputs.get(root) : undefined;
      if (path[0] === "failures") kinds?.add("failures");
      else if (!conditional) kinds?.add(root === stream ? "stream" : "data");
      else if (kinds?.size === 0) kinds.add("condition");
    }
  }
  return inputs;
}
