import { findNodeAtLocation, parseTree } from "jsonc-parser";
import type { Diagnostic } from "../../../ir/diagnostics/diagnostic.ts";
import type { AgentSpec, Phase, Plan } from "../../../ir/plan/plan.ts";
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
  if (step.form === "prompt") return [{ phase: id, agent: step.agent }];
  if (step.form === "command" || seen.has(step.callee)) return [];
  seen.add(step.callee);
  return (plan.callees[step.callee]?.phases ?? [])
    .flatMap((phase) => needsOf(phase, plan, seen))
    .map(({ phase, agent }) => ({ phase: `${id}/${phase}`, agent }));
}
