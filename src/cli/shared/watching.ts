// Follows a run that is going on in another process, and passes a person's requests to it.
import { Refusal } from "../../../runtime/contracts/job.ts";
import { readAnswers, sendAnswers } from "../../project/answers.ts";
import type { LiveRun } from "../../project/live-run.ts";
import { type OutcomeFlags, printOutcome } from "./outcome.ts";
import { EXIT, type Exit, tell } from "./output.ts";
import { showProgress } from "./progress.ts";
import { canAsk } from "./prompts.ts";

export interface Requests {
  steer?: string[];
  abort?: string[];
  answer?: string[];
}

export async function sendRequests(run: LiveRun, { steer = [], abort = [], answer = [] }: Requests): Promise<void> {
  const answers = readAnswers(run.view(), answer);
  const notRunning = (id: string, what: string) => new Refusal(`Run ${run.runId} has no running ${what} "${id}".`);
  for (const pair of steer) {
    const [, id, text] = /^([^=]+)=(.+)$/s.exec(pair) ?? [];
    if (id === undefined || text === undefined) throw new Refusal(`--steer takes ID=TEXT, not "${pair}".`);
    if (!(await run.steer(id, text))) throw notRunning(id, "agent");
  }
  for (const id of abort) if (!(await run.abort(id))) throw notRunning(id, "agent or command");
  await sendAnswers(run, answers);
}

/** Until the run ends or the person leaves. Leaving does not stop it. */
export async function watchRun(run: LiveRun, flags: OutcomeFlags): Promise<Exit> {
  // Pi's terminal library is missing where `pi install` put Ultra.
  const tui = canAsk() && process.stdout.isTTY && (await import("@earendil-works/pi-tui").catch(() => undefined));
  if (!tui) return printOutcome(await showProgress(run), flags);
  const { watchOnScreen } = await import("./watch-screen.ts");
  const record = await watchOnScreen(run, tui);
  if (record) return printOutcome(record, flags);
  tell(`The run goes on. To see it again: ultra watch ${run.runId}`);
  return EXIT.ok;
}
