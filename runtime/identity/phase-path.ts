// A phase path, such as `outer/inner`, is how a person names a phase inside a call or block.

import { nearest } from "../../ir/common/suggest.ts";
import type { Phase, Plan } from "../../ir/plan/plan.ts";
import { calleeOf } from "../../ir/plan/steps.ts";
import { Refusal } from "../contracts/job.ts";

/** Whether a phase, or a call or block around it, is one of those named. */
export function isWithin(phase: string, names: string[]): boolean {
  return names.some((name) => phase === name || phase.startsWith(`${name}/`));
}

/** The whole path of the phase that a person named. Ids are unique in a file, so the blocks on the way may be left out. */
export function resolvePhasePath(plan: Plan, path: string, flag: string): string {
  let phases = plan.phases;
  const whole = path.split("/").map((id) => {
    const known = phasesWithin(plan, phases, "");
    const found = known.find(({ phase }) => phase.id === id);
    if (!found) {
      const near = nearest(
        id,
        known.map(({ phase }) => phase.id),
      );
      const hint = near ? ` Did you mean "${near}"?` : "";
      throw new Refusal(`${flag} names "${path}", which is no phase of "${plan.name}".${hint}`);
    }
    phases = plan.callees[calleeOf(found.phase.step) ?? -1]?.phases ?? [];
    return found.path;
  });
  return whole.join("/");
}

/** These phases, and those of their blocks at any depth. */
function phasesWithin(plan: Plan, phases: Phase[], prefix: string): { phase: Phase; path: string }[] {
  return phases.flatMap((phase) => {
    const callee = plan.callees[calleeOf(phase.step) ?? -1];
    const path = prefix + phase.id;
    return [{ phase, path }, ...(callee?.block ? phasesWithin(plan, callee.phases, `${path}/`) : [])];
  });
}
