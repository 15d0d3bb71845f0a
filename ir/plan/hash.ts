import { digest, type Json } from "../common/json.ts";
import type { Phase, Plan, Workflow } from "./plan.ts";

/** A schema or a role that many phases share is spelt out once, so the work grows with the source and not the plan. */
export function hashOf(plan: Omit<Plan, "hash">): string {
  const digests = new Map<Json | undefined, string>();
  const digestOnce = (shared: Json | undefined) => {
    const known = digests.get(shared) ?? digest(JSON.stringify([shared]));
    digests.set(shared, known);
    return known;
  };
  const abridge = (phase: Phase) => {
    const { step } = phase;
    if (step.form !== "prompt" || (step.agent.schema === undefined && !step.agent.role)) return phase;
    const { schema, role } = step.agent;
    const agent = {
      ...step.agent,
      schema: digestOnce(schema),
      role: role && [role.name, digestOnce(role.instructions)],
    };
    return { ...phase, step: { ...step, agent } };
  };
  const abridged = (workflow: Workflow) => ({ ...workflow, phases: workflow.phases.map(abridge) });
  return digest(JSON.stringify({ ...abridged(plan), callees: plan.callees.map(abridged) }));
}
