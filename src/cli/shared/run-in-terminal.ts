import type { RunRecord } from "../../../runtime/contracts/record.ts";
import type { Limits } from "../../../runtime/run.ts";
import { reasonOf } from "../../project/files.ts";
import type { Control } from "../../project/launch.ts";
import { renderAnswer } from "../../render/answer.ts";
import { EXIT, type Exit, notify, print, printJson, reserveStandardOutput } from "./output.ts";
import { showProgress } from "./progress.ts";
import type { TrustFlags } from "./workflow.ts";

export interface RunFlags extends TrustFlags, Partial<Limits> {
  json?: boolean;
  sequential?: boolean;
  unsandboxed?: boolean;
  dryRun?: boolean;
}

/** `npx` passes on the Ctrl-C that the terminal has already sent, so signals this close together are one. */
const ONE_SIGNAL_MS = 1000;

export function sandboxOf({ unsandboxed }: RunFlags): boolean | undefined {
  return unsandboxed ? false : undefined;
}

/** Sees a run through: progress while it goes, cancellation on a signal, and its outcome at the end. */
export async function runInTerminal(flags: RunFlags, start: (control: Control) => Promise<RunRecord>): Promise<Exit> {
  reserveStandardOutput();
  const signal = abortOnSignals();
  let begun: { runId: string; endProgress?(): void } | undefined;
  try {
    const record = await start({
      signal,
      sandbox: sandboxOf(flags),
      onStart(run) {
        begun = { runId: run.runId, endProgress: flags.dryRun ? undefined : showProgress(run) };
      },
    }).finally(() => begun?.endProgress?.());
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

function outcomeOf({ runId, status, reason, dryRun, value, report, phases, cuts, usage, path }: RunRecord): object {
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
    path,
  };
}
