import { abridged } from "../../ir/common/suggest.ts";
import { Refusal } from "../contracts/job.ts";
import type { ResumeExplanation } from "../contracts/record.ts";
import { phasesOf } from "../interpreter/scope.ts";
import { at } from "../interpreter/table.ts";
import type { Entry, Session } from "../journal/entries.ts";
import type { History } from "../journal/history.ts";
import { jobsOfPhase, summaryOfTask } from "../report/view.ts";
import { type Match, redoAdvice } from "./memory.ts";
import { isWithin } from "./phase-path.ts";
import { type Replay, replay } from "./replay.ts";
import { forgetting, retriesOf } from "./retries.ts";

/**
 * Takes the history into a new session, in memory only. Gives the entries that did so, for the journal if the
 * resume goes ahead, and what it would do.
 */
export function rehearse(
  history: History,
  session: Session,
  redo: string[],
  changedFiles: string[],
): { entries: Entry[]; explanation: ResumeExplanation } {
  const entries: Entry[] = [];
  const take = (more: Entry[]): void => {
    for (const entry of more) history.apply(entry);
    entries.push(...more);
  };
  // A completed run has nothing to try again, and each replay of a large one takes a while.
  if (history.end?.status !== "completed") take(retriesOf(history, replay(history)));
  take([session]);
  let ahead = replay(history, redo);

  // Where single writes wait for leave, `--redo` gives just that. Anywhere else it asks for the whole phase.
  const waiting = [...ahead.matches.values()].filter(({ repeats }) => repeats);
  const whole = redo.filter((name) => !waiting.some(({ phase }) => isWithin(phase, [name])));
  const redone = history.attempts.filter(({ phase, forgotten }) => !forgotten && isWithin(phase, whole));
  if (redone.length > 0) {
    take(forgetting(history, redone, "--redo names its phase"));
    ahead = replay(history, redo);
  }
  return { entries, explanation: { ...explain(history, ahead), changedFiles } };
}

function explain(history: History, { state, matches }: Replay): Omit<ResumeExplanation, "changedFiles"> {
  const root = at(state.frames, 0);
  const ordered = phasesOf(state, root).flatMap((run) =>
    jobsOfPhase(state, run).flatMap((job) => matches.get(job) ?? []),
  );
  const undecided = state.phases.flat().filter((run) => run.status !== "settled" && !run.complete);
  return {
    runId: history.header.runId,
    workflow: root.facts.workflow.name,
    work: ordered.map((match) => ({
      id: match.id,
      summary: summaryOfTask(state, at(state.tasks, match.answer.task)),
      action: actionOf(match),
      why: match.why,
    })),
    undecided: [...new Set(undecided.map(({ facts }) => at(state.frames, facts.frame).facts.path + facts.spec.id))],
    needsRedo: [...new Set(ordered.filter(({ answer }) => answer.action === "block").map(({ phase }) => phase))],
  };
}

function actionOf({ answer }: Match): ResumeExplanation["work"][number]["action"] {
  if (answer.action === "block") return "needs-redo";
  return answer.action === "reuse" && answer.ending.outcome.status === "dropped" ? "keep-dropped" : answer.action;
}

const FILES_NAMED = 10;

export function refuseUnasked({ work, needsRedo, changedFiles }: ResumeExplanation, force = false): void {
  const faults: string[] = [];
  const repeat = work.find(({ action }) => action === "needs-redo");
  if (repeat) faults.push(redoAdvice(repeat, needsRedo));
  if (!force && changedFiles.length > 0 && work.some(({ action }) => action === "reuse" || action === "continue")) {
    const names = abridged(changedFiles, FILES_NAMED);
    faults.push(
      `Files have changed since the run stopped:\n  ${names.join("\n  ")}\nTo reuse what was read before that, resume with --force.`,
    );
  }
  if (faults.length > 0) throw new Refusal(faults.join("\n"));
}
