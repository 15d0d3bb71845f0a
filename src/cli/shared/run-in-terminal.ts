import type { RunRecord } from "../../../runtime/contracts/record.ts";
import { reasonOf } from "../../project/files.ts";
import { type LaunchRequest, launch, standalone } from "../../project/launch.ts";
import type { LiveRun } from "../../project/live-run.ts";
import type { Project } from "../../project/project.ts";
import type { LimitOptions } from "../../project/settings.ts";
import { renderAnswer } from "../../render/answer.ts";
import { EXIT, type Exit, notify, print, printJson, reserveStandardOutput } from "./output.ts";
import { showProgress } from "./progress.ts";
import type { TrustFlags } from "./workflow.ts";

export interface RunFlags extends TrustFlags, LimitOptions {
  json?: boolean;
  sequential?: boolean;
  cache?: boolean;
  unsandboxed?: boolean;
  dryRun?: boolean;
}

/** `npx` passes on the Ctrl-C that the terminal has already sent, so signals this close together are one. */
const ONE_SIGNAL_MS = 1000;

export function sandboxOf({ unsandboxed }: RunFlags): boolean | undefined {
  return unsandboxed ? false : undefined;
}

/** Shows progress while the run goes, cancels it on a signal, and prints its outcome. */
export async function runInTerminal(project: Project, request: LaunchRequest, flags: RunFlags): Promise<Exit> {
  reserveStandardOutput();
  const signal = abortOnSignals();
  let begun: LiveRun | undefined;
  try {
    begun = await launch(request, standalone(project, { signal, sandbox: sandboxOf(flags) }));
    const record = await (flags.dryRun ? begun.done : showProgress(begun));
    if (flags.json) printJson(outcomeOf(record));
    else print(renderAnswer(record, { resume: resumeCommand(record.runId, flags) }));
    return record.status === "completed" ? EXIT.ok : EXIT.faults;
  } catch (error) {
    if (!begun && signal.aborted) notify("error", "Cancelled before the run began.");
    else if (begun && !flags.dryRun)
      notify("error", `${reasonOf(error)}\nTo resume: ${resumeCommand(begun.runId, flags)}`);
    else throw error;
    return EXIT.faults;
  }
}

function resumeCommand(runId: string, { approve, unsandboxed }: RunFlags): string {
  return `ultra resume ${runId}${approve ? " --approve" : ""}${unsandboxed ? " --unsandboxed" : ""}`;
}

/** The first signal cancels. A later one ends the process at once, which a resume survives too. */
function abortOnSignals(): AbortSignal {
  const controller = new AbortController();
  let firstAt: number | undefined;
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(name, () => {
      firstAt ??= performance.now();
      if (performance.now() - firstAt > ONE_SIGNAL_MS) process.exit(EXIT.faults);
      controller.abort();
    });
  }
  return controller.signal;
}

function outcomeOf({
  runId,
  status,
  reason,
  dryRun,
  value,
  report,
  phases,
  cuts,
  usage,
  resumeWith,
  path,
}: RunRecord): object {
  return {
    runId,
    status,
    reason,
    ...(dryRun && { dryRun }),
    value,
    report,
    phases: phases.map(({ id, status, results, failures }) => ({ id, status, results, failures })),
    ...(cuts.some(({ cut }) => cut > 0) && { cuts }),
    usage,
    resumeWith,
    path,
  };
}
