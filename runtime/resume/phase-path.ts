import { nearest } from "../../ir/common/suggest.ts";
import type { Plan, Workflow } from "../../ir/plan/plan.ts";
import { Refusal } from "../contracts/job.ts";
import type { Task } from "../interpreter/state.ts";

/** The phase's id, after those of the calls around it. */
export function phasePathOf({ facts: { site } }: Task): string {
  return site.frame.path + site.spec.id;
}

/** Whether a phase, or a call around it, is one of those named. */
export function isWithin(phase: string, names: string[]): boolean {
  return names.some((name) => phase === name || phase.startsWith(`${name}/`));
}

export function checkPhasePath(plan: Plan, path: string, flag: string): void {
  let workflow: Workflow | undefined = plan;
  for (const id of path.split("/")) {
    const phases: Workflow["phases"] = workflow?.phases ?? [];
    const step = phases.find((phase) => phase.id === id)?.step;
    if (!step) {
      const near = nearest(
        id,
        phases.map((phase) => phase.id),
      );
      throw new Refusal(
        `${flag} names "${path}", which is no phase of "${plan.name}".${near ? ` Did you mean "${near}"?` : ""}`,
      );
    }
    workflow = step.form === "call" ? plan.callees[step.callee] : undefined;
  }
}
