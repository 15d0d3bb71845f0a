// Works out what a step may write, and whether it is pure.

import { READ_TOOLS } from "../../grammar/vocabulary.ts";
import type { Phase, Step, Template, Writes } from "../plan/plan.ts";
import { toolsOf } from "../plan/steps.ts";
import { type Callee, type PhaseModel, type PhaseSymbol, type Read, type Use, withInner } from "./model.ts";

export function onlyReads(tools: readonly string[]): boolean {
  return tools.every((tool) => READ_TOOLS.includes(tool));
}

function readsAndRunsBash(tools: readonly string[]): boolean {
  return tools.every((tool) => tool === "bash" || READ_TOOLS.includes(tool));
}

/** `tools` is absent for a command. `unisolated` is a concurrent fan-out with no `writeIsolation` and no worktrees. */
export function writesOf(entries: Template[] | undefined, tools: string[] | undefined, unisolated: boolean): Writes {
  if (entries?.length === 0) return { kind: "nothing", declared: true };
  if (tools && onlyReads(tools)) return { kind: "nothing", declared: false };
  if (entries) return { kind: "paths", entries };
  return tools && unisolated && readsAndRunsBash(tools) ? { kind: "nothing", declared: false } : { kind: "anything" };
}

type Effects = Pick<Callee, "purity" | "writes">;

export function writesOfCall(callee: Effects | undefined): Writes {
  const kind = callee?.writes ?? "nothing";
  return kind === "nothing" ? { kind, declared: false } : { kind };
}

export function purityOf(step: Step, callee: Callee | undefined, inner: PhaseModel[]): Phase["purity"] {
  switch (step.form) {
    case "call":
      return callee?.purity ?? "impure";
    case "block":
      return leastPure(inner);
    case "value":
    case "ask":
      return "pure";
    case "apply":
      return "impure";
    case "prompt":
    case "command": {
      if (onlyReads(toolsOf(step))) return "pure";
      const confined = step.writes.kind === "nothing" && step.writes.declared;
      return confined && readsAndRunsBash(toolsOf(step)) ? "sandboxed" : "impure";
    }
  }
}

function leastPure(phases: PhaseModel[]): Phase["purity"] {
  const has = (purity: Phase["purity"]) => phases.some(({ lowered }) => lowered.purity === purity);
  return has("impure") ? "impure" : has("sandboxed") ? "sandboxed" : "pure";
}

/** What a call of a workflow with these phases amounts to. */
export function effectsOfCallee(phases: PhaseModel[]): Effects {
  return effectsOf(phases, -1);
}

export function effectsOfBlock(phases: PhaseModel[], block: PhaseSymbol): Effects {
  return effectsOf(phases, block.depth);
}

function effectsOf(phases: PhaseModel[], outside: number): Effects {
  const writes = phases.some(mayWrite) ? (unforeseenWriter(phases, outside) ? "anything" : "callee") : "nothing";
  return { purity: leastPure(phases), writes };
}

export function mayWrite({ lowered }: PhaseModel): boolean {
  return lowered.step.writes.kind !== "nothing";
}

/** A phase, at any depth, whose writes do not follow from the arguments and from the levels down to the depth `outside`. */
export function unforeseenWriter(phases: PhaseModel[], outside: number): PhaseModel | undefined {
  const isInside = ({ root, of }: Read) => ((typeof root === "object" ? root : of)?.depth ?? -1) > outside;
  const decides = ({ key, reads }: Use) => (key === "writes" || key === "args") && reads.some(isInside);
  const writers = withInner(phases).filter((phase) => mayWrite(phase) && phase.inner.length === 0);
  return writers.find(({ lowered, uses }) => lowered.step.writes.kind === "anything" || uses.some(decides));
}
