import { setTimeout } from "node:timers/promises";
import type { RunRecord } from "../../../runtime/contracts/record.ts";
import { reasonOf } from "../../project/files.ts";
import { Interviews } from "../../project/interview.ts";
import { type LaunchRequest, launch, standalone } from "../../project/launch.ts";
import type { LocalRun } from "../../project/live-run.ts";
import type { Project } from "../../project/project.ts";
import type { LimitOptions } from "../../project/settings.ts";
import { FRAME_MS } from "../../render/progress.ts";
import { detach } from "./detach.ts";
import { type OutcomeFlags, printOutcome, resumeHint } from "./outcome.ts";
import { EXIT, type Exit, notify, reserveStandardOutput } from "./output.ts";
import { showProgress } from "./progress.ts";
import { canAsk, TERMINAL } from "./prompts.ts";
import { abortOnSignals } from "./signals.ts";

export interface RunFlags extends OutcomeFlags, LimitOptions {
  sequential?: boolean;
  cache?: boolean;
  dryRun?: boolean;
  detach?: boolean;
}

export function sandboxOf({ unsandboxed }: RunFlags): boolean | undefined {
  return unsandboxed ? false : undefined;
}

/** Shows progress and asks questions while the run goes, cancels it on a signal, and prints its outcome. */
export async function runInTerminal(project: Project, request: LaunchRequest, flags: RunFlags): Promise<Exit> {
  const sandbox = sandboxOf(flags);
  if (flags.detach) return detach(project, { request, sandbox }, flags);
  reserveStandardOutput();
  const signal = abortOnSignals();
  const attended = canAsk();
  let begun: LocalRun | undefined;
  try {
    begun = await launch(request, standalone(project, { signal, sandbox, attended }));
    return printOutcome(await (flags.dryRun ? begun.done : attended ? attend(begun) : showProgress(begun)), flags);
  } catch (error) {
    if (!begun && signal.aborted) notify("error", "Cancelled before the run began.");
    else if (begun && !flags.dryRun)
      notify("error", `${reasonOf(error)}\nTo resume: ${resumeHint(begun.runId, flags)}`);
    else throw error;
    return EXIT.faults;
  }
}

/** A question that is put off no longer keeps the run from pausing. */
async function attend(run: LocalRun): Promise<RunRecord> {
  const interviews = new Interviews(run);
  let isAsking = false;
  const shown = showProgress(run, () => isAsking);
  const ended = Promise.allSettled([shown]);
  while (!(await Promise.race([ended, setTimeout(FRAME_MS)]))) {
    const question = interviews.next;
    if (!question) continue;
    isAsking = true;
    const isOver = await interviews.hold(question, TERMINAL).catch((error) => notify("error", reasonOf(error)));
    if (!isOver) run.handle.defer(question.id);
    isAsking = false;
  }
  return shown;
}
