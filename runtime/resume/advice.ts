import * as query from "../interpreter/queries.ts";
import { isHalfDone, isInterrupted } from "../journal/attempt.ts";
import { retriesOf, type StoppedRun } from "./retries.ts";

/**
 * The options that a resume needs if it is to do something. Undefined if it would do nothing. `blocked` are the phases
 * in which a job has met a write that it may not repeat.
 */
export function resumeOptions(run: StoppedRun, blocked: string[]): string[] | undefined {
  const { history, state, attemptOf } = run;
  const { entries, withheld } = retriesOf(run);
  const hasWork = entries.length > 0 || !query.topFrame(state).conclusion;
  if (!hasWork && withheld.length === 0) return undefined;

  const jobs = query.phasesOf(state).flatMap((phase) => query.jobsOfPhase(state, phase));
  const attempts = jobs.flatMap((job) => attemptOf(job) ?? []);
  const halfDone = attempts
    .filter((attempt) => isInterrupted(attempt) && isHalfDone(attempt))
    .map(({ phase }) => phase);
  // Repeating a write is a person's decision, so it is offered only when there is nothing else to do.
  const redo = new Set(hasWork ? [...blocked, ...halfDone] : withheld);
  const options = [...redo].flatMap((phase) => ["--redo", phase]);

  const { maxAgents, maxCost = Infinity } = history.current.options;
  const retried = (hasWork ? entries : retriesOf(run, withheld).entries).flatMap((entry) =>
    entry.type === "forgot" ? entry.attemptIds.filter((id) => history.attempt(id).route) : [],
  );
  const needed = history.agents + retried.length + query.unstartedAgents(state);
  if (needed > maxAgents) options.push("--max-agents", String(Math.max(needed, 2 * maxAgents)));
  if (history.cost >= maxCost) options.push("--max-cost", String(Number((2 * history.cost).toPrecision(2))));
  return options;
}
