import { Refusal } from "../../../runtime/contracts/job.ts";
import { type ArgumentFlags, argumentsFor } from "../shared/arguments.ts";
import { EXIT, type Exit } from "../shared/output.ts";
import { type RunFlags, runInTerminal } from "../shared/run-in-terminal.ts";
import { currentProject, loadPlan } from "../shared/workflow.ts";

interface Flags extends RunFlags, ArgumentFlags {
  fail?: string[];
}

export default async function run(workflow: string, words: string[], flags: Flags): Promise<Exit> {
  if (flags.fail && !flags.dryRun) throw new Refusal("--fail needs --dry-run.");
  const fail = flags.fail?.map(readFailure);
  const project = currentProject(flags);
  const plan = loadPlan(project, workflow);
  if (!plan) return EXIT.refused;
  const args = argumentsFor(plan, words, flags, "refused");
  return runInTerminal(project, { ...flags, plan, args, fail }, flags);
}

function readFailure(text: string): { phase: string; index?: number } {
  const [, phase, index] = /^([^:]+)(?::(\d+))?$/.exec(text) ?? [];
  if (phase === undefined) throw new Refusal(`--fail takes PHASE or PHASE:INDEX, counted from 0, not "${text}".`);
  return { phase, ...(index && { index: Number(index) }) };
}
