import { estimateOf } from "../../project/estimate.ts";
import { describePlan } from "../../render/plan/describe.ts";
import { planMermaid } from "../../render/plan/mermaid.ts";
import { planTree } from "../../render/plan/tree.ts";
import { paintFor } from "../../render/terminal.ts";
import { type ArgumentFlags, argumentsFor } from "../shared/arguments.ts";
import { EXIT, type Exit, print, printJson, printVerbatim } from "../shared/output.ts";
import { currentProject, loadPlan, type TrustFlags } from "../shared/workflow.ts";

interface Flags extends TrustFlags, ArgumentFlags {
  format: "tree" | "json" | "mermaid" | "html";
  sequential?: boolean;
}

export default async function plan(workflow: string, words: string[], flags: Flags): Promise<Exit> {
  const project = currentProject(flags);
  const plan = loadPlan(project, workflow);
  if (!plan) return EXIT.faults;
  const args = argumentsFor(plan, words, flags, "allowed");
  const estimate = await estimateOf(project.store, plan, args);
  const description = describePlan(plan, {
    args,
    estimate,
    settings: project.settings(),
    sequential: flags.sequential,
  });
  switch (flags.format) {
    case "tree":
      print(planTree(description, { paint: paintFor(process.stdout), width: process.stdout.columns }));
      break;
    case "json":
      printJson(description);
      break;
    case "mermaid":
      printVerbatim(planMermaid(description));
      break;
    case "html":
      printVerbatim((await import("../../render/plan/page/html.ts")).planHtml(description));
  }
  return EXIT.ok;
}
