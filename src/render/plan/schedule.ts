import type { Phase, PhaseIndex, Reference, Template } from "../../../ir/plan/plan.ts";
import { referencesIn, selectorsOf } from "../../../ir/plan/references.ts";
import type { Edge, EdgeKind } from "./description.ts";
import { names } from "./words.ts";

export interface Conditions {
  sandbox: boolean;
  sequential: boolean;
}

export interface Slot {
  stage: number;
  starts: string[];
  edges: Edge[];
}

/** When each phase starts. An `order` edge is given only where no other edges imply it. */
export function schedule(phases: Phase[], conditions: Conditions): Slot[] {
  const scheduler = new Scheduler(phases, conditions);
  const slots = phases.map((phase, index) => scheduler.place(phase, index));
  const stages = Map.groupBy(phases, (_, index) => slots[index]?.stage);
  return slots.map((slot, index) => {
    const stage = stages.get(slot.stage) ?? [];
    if (stage.length < 2) return slot;
    const others = stage.slice(0, 8).flatMap((other) => (other === phases[index] ? [] : [other.id]));
    return { ...slot, starts: [...slot.starts, `May overlap ${names(others, stage.length - 1)}.`] };
  });
}

class Scheduler {
  readonly #phases: Phase[];
  readonly #conditions: Conditions;
  readonly #stages: number[] = [];
  /** The phases whose end nothing waits for yet. */
  readonly #loose = new Set<PhaseIndex>();
  #lastAlone = -1;
  #lastRequire = -1;

  constructor(phases: Phase[], conditions: Conditions) {
    this.#phases = phases;
    this.#conditions = conditions;
  }

  place(phase: Phase, index: PhaseIndex): Slot {
    const alone = this.#whyAlone(phase);
    const source = alone ? undefined : this.#streamSource(phase);
    const inputs = inputsOf(phase, index, source);
    const gate = Math.max(this.#lastAlone, this.#lastRequire);
    const read = [...inputs.keys()];
    const gated = gate >= 0 && read.every((from) => from < gate);
    const awaited = alone ? [...this.#loose].filter((from) => !inputs.has(from)) : gated ? [gate] : [];
    const links = [...inputs].flatMap(([from, kinds]) => [...kinds].map((kind) => ({ from, kind })));
    for (const from of awaited) links.push({ from, kind: "order" });

    const starts = alone
      ? [index === 0 ? `First, and alone: ${alone}.` : `After all earlier phases, and alone: ${alone}.`]
      : this.#reasons(read, source, gate >= 0 && (gated || inputs.has(gate)) ? gate : undefined);
    const stage = links.reduce((latest, { from }) => Math.max(latest, this.#stages[from] ?? 0), 0) + 1;

    for (const { from } of links) this.#loose.delete(from);
    this.#loose.add(index);
    this.#stages.push(stage);
    if (alone) this.#lastAlone = index;
    if (phase.require) this.#lastRequire = index;
    return { stage, starts, edges: links.map(({ from, kind }) => ({ from: this.#id(from), to: phase.id, kind })) };
  }

  #reasons(read: PhaseIndex[], source: PhaseIndex | undefined, gate: PhaseIndex | undefined): string[] {
    const others = read
      .filter((from) => from > this.#lastAlone && from !== source && from !== gate)
      .map((from) => this.#id(from));
    const reasons = [
      gate !== undefined && this.#gateReason(gate),
      others.length > 0 && `After ${names(others)}, which it reads.`,
      source !== undefined && `Streams from ${this.#id(source)}: each item starts as soon as its own input exists.`,
    ].filter((reason) => reason !== false);
    return reasons.length > 0 ? reasons : ["At once."];
  }

  #gateReason(gate: PhaseIndex): string {
    return `After ${this.#id(gate)}, ${gate === this.#lastAlone ? "which runs alone" : "whose requirement must hold"}.`;
  }

  #whyAlone(phase: Phase): string | undefined {
    if (phase.isolation) return "its worktrees start from one snapshot";
    if (phase.purity === "sandboxed" && !this.#conditions.sandbox) return "without the sandbox it could write";
    if (phase.purity !== "impure") return this.#conditions.sequential ? "the run is sequential" : undefined;
    if (phase.step.writes.kind !== "nothing") return "it may write";
    return phase.step.form === "call" ? "the workflow that it calls is not pure" : "its tools may act beyond the files";
  }

  #streamSource({ streamsFrom }: Phase): PhaseIndex | undefined {
    if (streamsFrom === undefined || streamsFrom <= this.#lastAlone) return undefined;
    return this.#phases[streamsFrom]?.require ? undefined : streamsFrom;
  }

  #id(index: PhaseIndex): string {
    return this.#phases[index]?.id ?? "";
  }
}

function inputsOf(phase: Phase, index: PhaseIndex, source: PhaseIndex | undefined): Map<PhaseIndex, Set<EdgeKind>> {
  const inputs = new Map(phase.reads.map((from) => [from, new Set<EdgeKind>()]));
  for (const { root, path } of workReferences(phase).flatMap(selectorsOf)) {
    if (typeof root !== "number") continue;
    inputs.get(root)?.add(path[0] === "failures" ? "failures" : root === source ? "stream" : "data");
  }
  const conditions = [phase.when, phase.require].filter((condition) => condition !== undefined);
  for (const { root, path } of conditions.flatMap(selectorsOf)) {
    const kinds = typeof root === "number" && root !== index ? inputs.get(root) : undefined;
    if (path[0] === "failures") kinds?.add("failures");
    else if (kinds?.size === 0) kinds.add("condition");
  }
  return inputs;
}

function workReferences({ over, step }: Phase): Reference[] {
  const templates: Template[] = [
    step.summary,
    ...(step.form === "prompt" ? [step.prompt] : step.form === "command" ? step.command : []),
    ...(step.writes.kind === "paths" ? step.writes.entries : []),
  ];
  return [
    ...templates.flat().filter((part) => typeof part !== "string"),
    ...(over ? referencesIn(over) : []),
    ...(step.form === "call" ? referencesIn(step.args) : []),
  ];
}
