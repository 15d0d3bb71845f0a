// Works out what a step may write, and whether it is pure.

import { READ_TOOLS } from "../../grammar/vocabulary.ts";
import type { Phase, Step, Template, Writes } from "../plan/plan.ts";
import { isCall, isJob, toolsOf } from "../plan/steps.ts";
import type { Callee, PhaseModel, Use } from "./model.ts";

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

export function writesOfCall(callee: Callee | undefined): Writes {
  const kind = callee?.writes ?? "nothing";
  return kind === "nothing" ? { kind, declared: false } : { kind };
}

export function purityOf(step: Step, callee: Callee | undefined): Phase["purity"] {
  if (!isJob(step)) return isCall(step) ? (callee?.purity ?? "impure") : (step satisfies never);
  if (onlyReads(toolsOf(step))) return "pure";
  const confined = step.writes.kind === "nothing" && step.writes.declared;
  return confined && readsAndRunsBash(toolsOf(step)) ? "sandboxed" : "impure";
}

/** What a call of these phases amounts to. */
export function effectsOfCallee(phases: PhaseModel[]): Pick<Callee, "purity" | "writes"> {
  const purities = new Set(phases.map(({ lowered }) => lowered.purity));
  const writers = phases.filter(({ lowered }) => lowered.step.writes.kind !== "nothing");
  return {
    purity: purities.has("impure") ? "impure" : purities.has("sandboxed") ? "sandboxed" : "pure",
    writes: writers.length === 0 ? "nothing" : writers.every(writesFollowFromArguments) ? "callee" : "anything",
  };
}

function writesFollowFromArguments({ lowered, uses }: PhaseModel): boolean {
  const decides = ({ key }: Use) => key === "writes" || key === "args";
  const known = uses.filter(decides).every(({ reads }) => reads.every(({ root }) => root === "args"));
  return known && lowered.step.writes.kind !== "anything";
}
