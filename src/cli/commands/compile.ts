import { EXIT, type Exit, printJson } from "../output.ts";
import { currentProject, loadPlan, type TrustFlags } from "../workflow.ts";

export default function compile(workflow: string, flags: TrustFlags): Exit {
  const plan = loadPlan(currentProject(flags), workflow);
  if (!plan) return EXIT.faults;
  printJson(plan);
  return EXIT.ok;
}
