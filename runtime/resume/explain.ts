// Says what a resume would do, and refuses one that would do what nobody asked for.

import { abridged } from "../../ir/common/suggest.ts";
import { Refusal } from "../contracts/job.ts";
import type { ResumeExplanation } from "../contracts/record.ts";
import type { ResumeRequest } from "../contracts/requests.ts";
import { jobsOfPhase, phasesOf, summaryOf, taskAt, undecidedPhases } from "../interpreter/queries.ts";
import { type Match, redoAdvice } from "./attempt-matcher.ts";
import type { ResumePlan } from "./plan-resume.ts";

const NAMED = 10;

export function explain({ preview, kept, outdated, changedFiles }: ResumePlan): ResumeExplanation {
  const { history, state, matches } = preview;
  const ordered = phasesOf(state).flatMap((run) => jobsOfPhase(state, run).flatMap((job) => matches.get(job) ?? []));
  return {
    runId: history.header.runId,
    workflow: history.current.plan.name,
    work: ordered.map((match) => ({
      id: match.id,
      summary: summaryOf(state, taskAt(state, match.decision.task)),
      action: actionOf(match),
      why: kept.get(match.attempt?.started.attemptId ?? -1) ?? match.why,
    })),
    undecided: undecidedPhases(state),
    needsRedo: [...new Set(ordered.filter(({ decision }) => decision.action === "block").map(({ phase }) => phase))],
    outdated: outdated.map(({ attempt: { id }, why }) => ({ id, why })),
    changedFiles,
  };
}

function actionOf({ decision }: Match): ResumeExplanation["work"][number]["action"] {
  if (decision.action === "block") return "needs-redo";
  return decision.action === "reuse" && decision.ending.outcome.status === "dropped" ? "keep-dropped" : decision.action;
}

export function refuseUnasked(explanation: ResumeExplanation, { force, refresh }: ResumeRequest): void {
  const { work, needsRedo, outdated, changedFiles } = explanation;
  const listing = (title: string, lines: string[]) => [title, ...abridged(lines, NAMED)].join("\n  ");
  const faults: string[] = [];
  const repeat = work.find(({ action }) => action === "needs-redo");
  if (repeat) faults.push(redoAdvice(repeat, needsRedo));
  if (!force && !refresh && outdated.length > 0) {
    if (changedFiles.length > 0) faults.push(listing("Files have changed since the run stopped:", changedFiles));
    const reasons = outdated.map(({ id, why }) => `${id}: ${why}`);
    faults.push(
      listing("This work may be out of date:", reasons),
      "Resume with --force to reuse it, or with --refresh to run again what only read.",
    );
  }
  if (faults.length > 0) throw new Refusal(faults.join("\n"));
}
