import type { ResumeRequest } from "../contracts/requests.ts";
import type { Worker } from "../contracts/worker.ts";
import { isWithin } from "../identity/phase-path.ts";
import { undecidedPhases } from "../interpreter/queries.ts";
import { type Attempt, hasChanged, isHalfDone } from "../journal/attempt.ts";
import type { Begin, Forgot, Reopened } from "../journal/entries.ts";
import type { History } from "../journal/history.ts";
import type { Match } from "./attempt-matcher.ts";
import { type Outdated, outdatedByEdits, outdatedByRoutes } from "./outdated.ts";
import { forget } from "./repeats.ts";
import { type Replay, replay } from "./replay.ts";
import { type Retries, retriesOf } from "./retries.ts";

export interface ResumePlan {
  /** What the resume appends to the journal before it runs. */
  entries: (Begin | Forgot | Reopened)[];
  /** How far it gets before it starts anything. */
  preview: Replay;
  /** Why each failed attempt is not tried again, by its id. */
  kept: Map<number, string>;
  /** What would be reused although a person may no longer want it. */
  outdated: Outdated[];
  changedFiles: string[];
}

/** Works out what a resume would do. The history stays as it is. */
export async function planResume(
  history: History,
  begin: Begin,
  { redo = [], refresh }: ResumeRequest,
  { changedFiles, worker }: { changedFiles: string[]; worker: Worker },
): Promise<ResumePlan> {
  // Each replay of a large run takes a while, so none is made whose answer is known.
  const stopped = history.end?.status === "completed" ? undefined : replay(history, redo);
  const retries = stopped && retriesOf(stopped, redo, begin.plan !== undefined);
  const entries: ResumePlan["entries"] = [...(retries?.entries ?? []), begin];
  const answers = [...history.answers.values()].filter(({ phase }) => isWithin(phase, redo)).map(({ id }) => id);
  if (answers.length > 0)
    entries.push({ type: "forgot", attemptIds: [], trees: [], answers, why: "--redo names its phase" });
  const lookAhead = () => replay(history.after(entries), redo);
  const alsoForget = (attempts: Attempt[], why: string): boolean => {
    if (attempts.length === 0) return false;
    entries.push(
      ...forget(
        history.after(entries),
        attempts.map((attempt) => [why, attempt]),
      ),
    );
    return true;
  };

  let preview = changesWork(history, begin) || entries.length > 1 ? lookAhead() : stopped;
  // A retry of earlier work can keep the preview from reaching a phase, so the stopped run says what is left too.
  const left = [...workLeftIn(stopped), ...workLeftIn(preview), ...retriedBy(retries, history)];
  if (alsoForget(wholePhases(preview?.history ?? history, left, redo), "--redo names its phase") || !preview)
    preview = lookAhead();

  const reusable = reusableIn(preview);
  const switched = outdatedByRoutes(reusable, history.current.routes, begin.routes);
  const found = [...(await outdatedByEdits(reusable, changedFiles, worker)), ...switched];
  let outdated = [...new Map(found.map((each) => [each.attempt, each])).values()];
  const onlyRead = ({ attempt }: Outdated) => !hasChanged(attempt) && !isHalfDone(attempt);
  if (
    refresh &&
    alsoForget(
      outdated.filter(onlyRead).map(({ attempt }) => attempt),
      "--refresh runs it again",
    )
  ) {
    outdated = outdated.filter((each) => !onlyRead(each));
    preview = lookAhead();
  }
  return { entries, preview, kept: retries?.kept ?? new Map(), outdated, changedFiles };
}

/** Whether the new process could match jobs and attempts otherwise than the last one did. */
function changesWork({ current }: History, { plan, routes, options }: Begin): boolean {
  const { sandbox, sequential } = current.options;
  const sameOrder = options.sandbox === sandbox && options.sequential === sequential;
  return plan !== undefined || !sameOrder || JSON.stringify(routes) !== JSON.stringify(current.routes);
}

type WorkLeft = Pick<Match, "phase" | "repeats">;

function workLeftIn(run: Replay | undefined): WorkLeft[] {
  return [...(run?.matches.values() ?? [])].filter(({ decision }) => decision.action !== "reuse");
}

function retriedBy(retries: Retries | undefined, history: History): WorkLeft[] {
  return retries?.entries.flatMap(({ attemptIds }) => attemptIds.map((id) => history.attempt(id))) ?? [];
}

/** In a phase that may write and has work left, `--redo` permits just that work. Any other it runs again as a whole. */
function wholePhases({ attempts }: History, unfinished: WorkLeft[], redo: string[]): Attempt[] {
  const whole = redo.filter((name) => {
    const inside = ({ phase }: { phase: string }) => isWithin(phase, [name]);
    const waits = unfinished.some((match) => inside(match) && match.repeats);
    return (
      !waits && !(unfinished.some(inside) && attempts.some((attempt) => inside(attempt) && attempt.started.writer))
    );
  });
  return attempts.filter(({ phase, forgotten }) => !forgotten && isWithin(phase, whole));
}

/** The attempts that the resume reuses or goes on with, and those that it may reuse in the phases not yet reached. */
function reusableIn({ history, state, matches }: Replay): Attempt[] {
  const matched = [...matches.values()].flatMap(
    ({ attempt, decision }) => (decision.action !== "block" && attempt) || [],
  );
  const ahead = new Set(undecidedPhases(state));
  const isAhead = (phase: string): boolean =>
    ahead.has(phase) || (phase.includes("/") && isAhead(phase.slice(0, phase.lastIndexOf("/"))));
  const unreached = history.attempts.filter(({ phase, forgotten }) => !forgotten && isAhead(phase));
  // Only the latest attempt under each id counts.
  const latest = new Map([...unreached, ...matched].map((attempt) => [attempt.id, attempt]));
  return [...latest.values()].filter(({ outcome }) => outcome?.status !== "dropped");
}
