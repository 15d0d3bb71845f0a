// `ultra check --resolve`: asks Pi whether the models, credentials and tools of a plan exist.
import { findNodeAtLocation, type Node, parseTree } from "jsonc-parser";
import type { Diagnostic } from "../../../ir/diagnostics/diagnostic.ts";
import { possibleAgents } from "../../../ir/evaluation/agents.ts";
import { EvaluationError } from "../../../ir/evaluation/evaluate.ts";
import { knowledgeOf } from "../../../ir/forecast/knowledge.ts";
import type { AgentSpec, Phase, Plan, Workflow } from "../../../ir/plan/plan.ts";
import { calleeOf } from "../../../ir/plan/steps.ts";
import type { Children } from "../../../runtime/contracts/children.ts";
import { Refusal } from "../../../runtime/contracts/job.ts";

/** What Pi cannot provide, as an error at the id of each phase that needs it. An argument counts with its default. */
export async function unresolved(children: Children, plan: Plan, text: string): Promise<Diagnostic[]> {
  const diagnostics: Diagnostic[] = [];
  const report = (error: unknown, node: Node | undefined) => {
    if (!(error instanceof Refusal || error instanceof EvaluationError)) throw error;
    const { offset = 0, length = 0 } = node ?? {};
    const span = { start: offset, end: offset + length };
    diagnostics.push({ code: "unresolved", severity: "error", message: error.message, span });
  };

  async function visit({ phases }: Workflow, node: Node | undefined, needsOf: ReturnType<typeof needsIn>) {
    for (const [index, phase] of phases.entries()) {
      const at = (key: string) => node && findNodeAtLocation(node, ["phases", index, key]);
      const callee = plan.callees[calleeOf(phase.step) ?? -1];
      const needs = callee?.block ? [] : needsOf(phase, new Set());
      if (callee?.block) await visit(callee, at("step"), needsOf);
      if (needs.length > 0) await children.resolve(needs).catch((error) => report(error, at("id")));
    }
  }

  try {
    await visit(plan, parseTree(text.replace(/^\uFEFF/, " "), [], { allowTrailingComma: true }), needsIn(plan));
  } catch (error) {
    report(error, undefined);
  }
  return diagnostics;
}

/** Gives every agent that a phase can ask for, itself or through the workflow that it calls. */
function needsIn(plan: Plan) {
  const agents = Map.groupBy(possibleAgents(plan, knowledgeOf(plan.params, {}).args), ({ phase }) => phase);
  return function needsOf(phase: Phase, seen: Set<Workflow>): { phase: string; agent: AgentSpec }[] {
    const callee = plan.callees[calleeOf(phase.step) ?? -1];
    if (!callee) return (agents.get(phase) ?? []).map(({ agent }) => ({ phase: phase.id, agent }));
    if (seen.has(callee)) return [];
    seen.add(callee);
    const inner = callee.phases.flatMap((each) => needsOf(each, seen));
    return inner.map((need) => ({ ...need, phase: `${phase.id}/${need.phase}` }));
  };
}
