// `ultra check --resolve`: asks Pi whether the models, credentials and tools of a plan exist.
import { findNodeAtLocation, parseTree } from "jsonc-parser";
import type { Diagnostic } from "../../../ir/diagnostics/diagnostic.ts";
import type { AgentSpec, Phase, Plan } from "../../../ir/plan/plan.ts";
import { agentOf, calleeOf } from "../../../ir/plan/steps.ts";
import type { Children } from "../../../runtime/contracts/children.ts";
import { Refusal } from "../../../runtime/contracts/job.ts";

/** What Pi cannot provide, as an error at the id of each phase that needs it. */
export async function unresolved(children: Children, plan: Plan, text: string): Promise<Diagnostic[]> {
  const tree = parseTree(text.replace(/^\uFEFF/, " "), [], { allowTrailingComma: true });
  const diagnostics: Diagnostic[] = [];
  for (const [index, phase] of plan.phases.entries()) {
    const needs = needsOf(phase, plan, new Set());
    try {
      if (needs.length > 0) await children.resolve(needs);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const { offset = 0, length = 0 } = (tree && findNodeAtLocation(tree, ["phases", index, "id"])) ?? {};
      const span = { start: offset, end: offset + length };
      diagnostics.push({ code: "unresolved", severity: "error", message: error.message, span });
    }
  }
  return diagnostics;
}

function needsOf({ id, step }: Phase, plan: Plan, seen: Set<number>): { phase: string; agent: AgentSpec }[] {
  const [agent, callee = -1] = [agentOf(step), calleeOf(step)];
  if (agent) return [{ phase: id, agent }];
  if (seen.has(callee)) return [];
  seen.add(callee);
  return (plan.callees[callee]?.phases ?? [])
    .flatMap((phase) => needsOf(phase, plan, seen))
    .map(({ phase, agent }) => ({ phase: `${id}/${phase}`, agent }));
}
