// Says what a resume would do, and refuses one that would do what nobody asked for.

import { abridged } from "../../ir/common/suggest.ts";
import { Refusal } from "../contracts/job.ts";
import type { ResumeExplanation } from "../contracts/record.ts";
import { phasePathOf } from "../identity/agent-id.ts";
import { allFrames, callerIdOf, jobsOfPhase, phasesOf, summaryOf, taskAt } from "../interpreter/queries.ts";
import { type Match, redoAdvice } from "./attempt-matcher.ts";
import type { Replay } from "./replay.ts";

const FILES_NAMED = 10;

export function explain({ history, state, matches }: Replay, changedFiles: string[]): ResumeExplanation {
  const ordered = phasesOf(state).flatMap((run) => jobsOfPhase(state, run).flatMap((job) => matches.get(job) ?? []));
  const undecided = allFrames(state).flatMap((frame) =>
    phasesOf(state, frame)
      .filter((run) => run.status !== "settled" && !run.complete)
      .map(({ facts }) => phasePathOf({ caller: callerIdOf(state, frame), phase: facts.spec.id })),
  );
  return {
    runId: history.header.runId,
    workflow: history.current.plan.name,
    work: ordered.map((match) => ({
      id: match.id,
      summary: summaryOf(state, taskAt(state, match.decision.task)),
      action: actionOf(match),
      why: match.why,
    })),
    undecided: [...new Set(undecided)],
    needsRedo: [...new Set(ordered.filter(({ decision }) => decision.action === "block").map(({ phase }) => phase))],
    changedFiles,
  };
}

function actionOf({ decision }: Match): ResumeExplanation["work"][number]["action"] {
  if (decision.action === "block") return "needs-redo";
  return decision.action === "reuse" && decision.ending.outcome.status === "dropped" ? "keep-dropped" : decision.action;
}

export function refuseUnasked({ work, needsRedo, changedFiles }: ResumeExplanation, force = false): void {
  const faults: string[] = [];
  const repeat = work.find(({ action }) => action === "needs-redo");
  if (repeat) faults.push(redoAdvice(repeat, needsRedo));
  if (!force && changedFiles.length > 0 && work.some(({ action }) => action === "reuse" || action === "continue")) {
    const names = abridged(changedFiles, FILES_NAMED).join("\n  ");
    faults.push(
      `Files have changed since the run stopped:\n  ${names}\nTo reuse what was read before that, resume with --force.`,
    );
  }
  if (faults.length > 0) throw new Refusal(faults.join("\n"));
}
