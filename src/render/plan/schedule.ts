// Turns the rule in ir/plan/order.ts into what a picture shows: edges, stages, overlaps and sentences.
import { type Conditions, isPure, type Waits, waitsOf } from "../../../ir/plan/order.ts";
import type { Phase, PhaseIndex, Selector, Workflow } from "../../../ir/plan/plan.ts";
import { outward, referencesIn, referencesOf, selectorsOf } from "../../../ir/plan/references.ts";
import { calleeOf, isCall } from "../../../ir/plan/steps.ts";
import type { Edge, EdgeKind, PhaseDescription } from "./description.ts";
import { names } from "./words.ts";

export type Timing = Pick<PhaseDescription, "stage" | "starts" | "overlaps">;

/** Pairs grow with the square of the phases, so a larger workflow shows overlaps only by its edges. */
const MOST_PHASES_PAIRED = 256;

const CONDITIONS = ["when", "require", "until", "otherwise"];

/** When each phase starts. An `order` edge is given only where no other edges imply it. */
export function schedule(
  phases: Phase[],
  callees: Workflow[],
  conditions: Conditions,
): { timing: Timing; edges: Edge[] }[] {
  const waits = waitsOf(phases, conditions);
  const overlaps = phases.length <= MOST_PHASES_PAIRED ? overlapsOf(waits) : [];
  const id = (index: PhaseIndex) => phases[index]?.id ?? "";
  const stages: number[] = [];
  /** The phases whose end nothing waits for yet. */
  const unawaited = new Set<PhaseIndex>();
  let lastAlone = -1;

  function reasons({ gate = -1, reads, stream }: Waits, gateMatters: boolean): string[] {
    const others = reads.filter((from) => from > lastAlone && from !== gate).map(id);
    const ending = phases[gate]?.step.form === "ask" ? "which needs an answer" : "which must end as done";
    const check = phases[gate]?.require ? "whose requirement must hold" : ending;
    const all = [
      gateMatters && `After ${id(gate)}, ${gate === lastAlone ? "which overlaps no other phase" : check}.`,
      others.length > 0 && `After ${names(others)}, which it reads.`,
      stream !== undefined && `Streams from ${id(stream)}: each item starts as soon as its own input exists.`,
    ].filter((reason) => reason !== false);
    return all.length > 0 ? all : ["At once."];
  }

  return phases.map((phase, index) => {
    const own = waits[index] as Waits;
    const { alone, gate = -1, stream } = own;
    const inputs = inputsOf(phase, stream, callees);
    const gated = gate >= 0 && phase.reads.every((from) => from < gate);
    const awaited = alone ? [...unawaited].filter((from) => !inputs.has(from)) : gated ? [gate] : [];
    const links = [...inputs].flatMap(([from, kinds]) => [...kinds].map((kind) => ({ from, kind })));
    for (const from of awaited) links.push({ from, kind: "order" });
    const starts = alone
      ? [
          `${index === 0 ? "First" : "After all earlier phases"}, with no other phase running: ${whyAlone(phase, conditions)}.`,
        ]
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
  return isCall(phase.step) ? "a phase inside it may act beyond the files" : "its tools may act beyond the files";
}

function inputsOf(phase: Phase, stream: PhaseIndex | undefined, callees: Workflow[]): Map<PhaseIndex, Set<EdgeKind>> {
  const inputs = new Map(phase.reads.map((from) => [from, new Set<EdgeKind>()]));
  const selectors = (conditional: boolean) =>
    referencesOf(phase, (key) => conditional === CONDITIONS.includes(key)).flatMap(selectorsOf);
  const kindsOf = ({ root }: Selector) => (typeof root === "number" ? inputs.get(root) : undefined);
  for (const read of [...selectors(false), ...readFromBlock(phase, callees)]) {
    kindsOf(read)?.add(read.path[0] === "failures" ? "failures" : read.root === stream ? "stream" : "data");
  }
  for (const read of selectors(true)) {
    if (read.path[0] === "failures") kindsOf(read)?.add("failures");
    else if (kindsOf(read)?.size === 0) kindsOf(read)?.add("condition");
  }
  return inputs;
}

/** What the phase's block reads from outside itself, at any depth, as the phase itself would write it. */
function readFromBlock({ step }: Phase, callees: Workflow[]): Selector[] {
  const body = callees[calleeOf(step) ?? -1];
  if (!body?.block) return [];
  const references = [...body.phases.flatMap((phase) => referencesOf(phase)), ...referencesIn(body.return)];
  const inner = [...references.flatMap(selectorsOf), ...body.phases.flatMap((phase) => readFromBlock(phase, callees))];
  return inner.flatMap(({ root, path }) => {
    const outer = outward(root);
    return outer === undefined ? [] : { root: outer, path };
  });
}
