import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { readRun } from "../../../runtime/run.ts";
import { readAnswers } from "../../project/answers.ts";
import { explainResume, limitsIn, standalone } from "../../project/launch.ts";
import { RemoteRun } from "../../project/remote-run.ts";
import { folderOfRun } from "../../project/run-folder.ts";
import { sourcesOf } from "../../project/workflow-sources.ts";
import { renderExplanation } from "../../render/answer-resume.ts";
import { EXIT, type Exit, print, printJson, reserveStandardOutput } from "../shared/output.ts";
import { type RunFlags, runInTerminal, sandboxOf } from "../shared/run-in-terminal.ts";
import { sendRequests, watchRun } from "../shared/watching.ts";
import { currentProject, loadPlan } from "../shared/workflow.ts";

interface Flags extends RunFlags {
  workflow?: string;
  explain?: boolean;
  redo?: string[];
  force?: boolean;
  refresh?: boolean;
  answer?: string[];
}

export default async function resume(run: string, flags: Flags): Promise<Exit> {
  const { sequential, cache, redo, force, refresh } = flags;
  const project = currentProject(flags, folderOfRun(run));
  const asking = flags.answer && (await readRun(project.store, run)).record;
  if (asking?.status === "running" && !flags.explain) {
    // It has not paused, so there is nothing to resume, but it can take the answers.
    const live = new RemoteRun(project.store, asking);
    await sendRequests(live, { answer: flags.answer });
    return flags.detach ? EXIT.ok : watchRun(live, flags);
  }
  // The run may have begun in a folder above, but a path is relative to where it was typed.
  const isPath = flags.workflow !== undefined && /[./]/.test(flags.workflow) && existsSync(flags.workflow);
  const workflow = isPath ? resolve(flags.workflow ?? "") : flags.workflow;
  const plan = workflow === undefined ? undefined : loadPlan(project, workflow);
  if (workflow !== undefined && !plan) return EXIT.refused;
  const request = {
    run,
    plan,
    sources: sourcesOf(project, workflow),
    limits: limitsIn(flags),
    sequential,
    cache,
    redo,
    force,
    refresh,
    answers: asking && readAnswers(asking, flags.answer ?? []),
  };
  if (!flags.explain) return runInTerminal(project, { resume: request }, flags);
  reserveStandardOutput();
  const explanation = await explainResume(request, standalone(project, { sandbox: sandboxOf(flags) }));
  if (flags.json) printJson(explanation);
  else print(renderExplanation(explanation));
  return EXIT.ok;
}
