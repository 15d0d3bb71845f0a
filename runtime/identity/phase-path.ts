// A phase path, such as `outer/inner`, is how a person names a phase inside a call.

import { nearest } from "../../ir/common/suggest.ts";
import type { Plan, Workflow } from "../../ir/plan/plan.ts";
import { calleeOf } from "../../ir/plan/steps.ts";
import { Refusal } from "../contracts/job.ts";

/** Whether a phase, or a call around it, is one of those named. */
export function isWithin(phase: string, names: string[]): boolean {
  return names.some((name) => phase === name || phase.startsWith(`${name}/`));
}

export function checkPhasePath(plan: Plan, path: string, flag: string): void {
  let phases: Workflow["phases"] = plan.phases;
  for (const id of path.split("/")) {
    const ids = phases.map((phase) => phase.id);
    const step = phases[ids.indexOf(id)]?.step;
    if (!step) {
      const near = nearest(id, ids);
      const hint = near ? ` Did you mean "${near}"?` : "";
      throw new Refusal(`${flag} names "${path}", which is no phase of "${plan.name}".${hint}`);
    }
    phases = plan.callees[calleeOf(step) ?? -1]?.phases ?? [];
  }
}
