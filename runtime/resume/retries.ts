import { placementOf } from "../interpreter/assignment.ts";
import { itemsInOrder, phasesOf } from "../interpreter/scope.ts";
import type { Frame, PhaseRun } from "../interpreter/state.ts";
import { at } from "../interpreter/table.ts";
import type { Entry } from "../journal/entries.ts";
import type { Attempt, History } from "../journal/history.ts";
import { isCompleted, redoneIn } from "../report/drops.ts";
import { jobsOf, jobsOfPhase } from "../report/view.ts";
import type { Replay } from "./replay.ts";

export type Forgetting = Extract<Entry, { type: "forgot" }>;

/** A worktree starts anew once work in it is forgotten and none of its other attempts stands. */
export function forgetting(history: History, attempts: Attempt[], why: string): Forgetting[] {
  if (attempts.length === 0) return [];
  const going = new Set(attempts);
  const trees = new Set(attempts.flatMap(({ started }) => started.trees ?? []));
  for (const other of trees.size > 0 ? history.attempts : []) {
    if (!other.forgotten && !going.has(other)) for (const tree of other.started.trees ?? []) trees.delete(tree);
  }
  return [{ type: "forgot", stamps: attempts.map(({ started }) => started.stamp), trees: [...trees], why }];
}

/** The work that a resume tries again unasked, given where the run stopped. */
export function retriesOf(history: History, replay: Replay): Forgetting[] {
  const retries = new Retries(history, replay);
  retries.inFrame(at(replay.state.frames, 0));
  return [
    ...forgetting(history, retries.dropped, "it was dropped"),
    ...forgetting(history, retries.unmet, "its phase's `require` was false"),
    ...forgetting(history, retries.conflicted, "its patch did not apply"),
  ];
}

class Retries {
  readonly dropped: Attempt[] = [];
  readonly unmet: Attempt[] = [];
  readonly conflicted: Attempt[] = [];
  readonly #history: History;
  readonly #replay: Replay;

  constructor(history: History, replay: Replay) {
    this.#history = history;
    this.#replay = replay;
  }

  /** Goes backwards, and stops at the last writer that started: what came before it stands as it is. */
  inFrame(frame: Frame): void {
    const { state } = this.#replay;
    const redone = redoneIn(state, frame);
    for (const run of phasesOf(state, frame).toReversed()) {
      const attempts = this.#attempts(jobsOfPhase(state, run));
      if (run.verdict?.kind === "unmet") for (const attempt of attempts) this.unmet.push(attempt);
      else this.#inPhase(run, redone);
      if (attempts.some(({ started }) => started.writer)) return;
    }
  }

  #inPhase(run: PhaseRun, redone: Set<string>): void {
    const { state } = this.#replay;
    const { concurrency, isolation } = run.facts.spec;
    for (const { index, task } of itemsInOrder(state, run).toReversed()) {
      const attempts = this.#attempts(jobsOf(state, index));
      const tree = isolation && placementOf(state, task).trees.at(-1)?.id;
      if (!redone.has(task.facts.id)) {
        if (tree && this.#history.deliveries.get(tree)?.status === "conflict") this.conflicted.push(...attempts);
        else if (task.callee !== undefined) this.inFrame(at(state.frames, task.callee));
        else if (!isCompleted(task))
          this.dropped.push(...attempts.filter(({ outcome }) => outcome?.status === "dropped"));
      }
      if (concurrency === 1 && !isolation && attempts.some(({ started }) => started.writer)) return;
    }
  }

  #attempts(jobs: number[]): Attempt[] {
    return jobs.flatMap((job) => this.#replay.matches.get(job)?.attempt ?? []);
  }
}
