import { digest, type Json } from "../common/json.ts";
import type { Phase, Plan, Workflow } from "./plan.ts";
import { agentOf } from "./steps.ts";

/** A schema or role that many phases share is hashed once, so that the time grows with the size of the source. */
export function hashOf(plan: Omit<Plan, "hash">): string {
  const digests = new Map<Json | undefined, string>();
  const digestOnce = (shared: Json | undefined) => {
    const known = digests.get(shared) ?? digest(JSON.stringify([shared]));
    digests.set(shared, known);
    return known;
  };
  const abridge = (phase: Phase) => {
    const { step } = phase;
    const spec = agentOf(step);
    if (!spec || (spec.schema === undefined && !spec.role)) return phase;
    const { schema, role } = spec;
    const agent = { ...spec, schema: digestOnce(schema), role: role && [role.name, digestOnce(role.instructions)] };
    return { ...phase, step: { ...step, agent } };
  };
  const abridged = (workflow: Workflow) => ({ ...workflow, phases: workflow.phases.map(abridge) });
  return digest(JSON.stringify({ ...abridged(plan), callees: plan.callees.map(abridged) }));
}
