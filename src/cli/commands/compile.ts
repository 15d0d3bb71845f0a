import { EXIT, type Exit, printJson } from "../shared/output.ts";
import { currentProject, loadPlan, type TrustFlags } from "../shared/workflow.ts";

export default function compile(workflow: string, flags: TrustFlags): Exit {
  const plan = loadPlan(currentProject(flags), workflow);
  if (!plan) return EXIT.faults;
  printJson(plan);
  return EXIT.ok;
}
