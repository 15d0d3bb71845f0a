// Which of a stopped run's attempts a resume tries again without being asked.

import { printAgentId } from "../identity/agent-id.ts";
import {
  calleeFrame,
  isCompleted,
  itemsInOrder,
  jobsOf,
  jobsOfPhase,
  phasesOf,
  topFrame,
} from "../interpreter/queries.ts";
import { redoneIn } from "../interpreter/recoveries.ts";
import type { Frame, PhaseRun, Task } from "../interpreter/state.ts";
import type { Forgot } from "../journal/entries.ts";
import type { Attempt, History } from "../journal/history.ts";
import type { Replay } from "./replay.ts";

/** The entry that forgets these attempts. A worktree starts anew once all of its attempts are forgotten. */
export function forget(history: History, attempts: Attempt[], why: string): Forgot[] {
  if (attempts.length === 0) return [];
  const ids = new Set(attempts.map(({ started }) => started.attemptId));
  const trees = new Set(attempts.flatMap(({ started }) => started.trees ?? []));
  for (const { forgotten, started } of trees.size > 0 ? history.attempts : []) {
    if (!forgotten && !ids.has(started.attemptId)) for (const tree of started.trees ?? []) trees.delete(tree);
  }
  return [{ type: "forgot", attemptIds: [...ids], trees: [...trees], why }];
}

export function retriesOf({ history, state, matches }: Replay): Forgot[] {
  const found = { dropped: [] as Attempt[][], unmet: [] as Attempt[][], conflicted: [] as Attempt[][] };
  const attemptsOf = (jobs: number[]) => jobs.flatMap((job) => matches.get(job)?.attempt ?? []);
  const hasWriter = (attempts: Attempt[]) => attempts.some(({ started }) => started.writer);

  /** Goes backwards, and stops at the last writer that started: what came before it stays as it is. */
  function searchFrame(frame: Frame): void {
    const redone = redoneIn(state, frame);
    for (const run of phasesOf(state, frame).toReversed()) {
      const attempts = attemptsOf(jobsOfPhase(state, run));
      if (run.verdict?.kind === "unmet") found.unmet.push(attempts);
      else searchPhase(run, redone);
      if (hasWriter(attempts)) return;
    }
  }

  function searchPhase(run: PhaseRun, redone: Set<string>): void {
    const { concurrency, isolation } = run.facts.spec;
    for (const { index, task } of itemsInOrder(state, run).toReversed()) {
      const attempts = attemptsOf(jobsOf(state, index));
      if (!redone.has(printAgentId(task.facts.id))) searchItem(task, attempts);
      if (concurrency === 1 && !isolation && hasWriter(attempts)) return;
    }
  }

  function searchItem(task: Task, attempts: Attempt[]): void {
    const tree = task.facts.context.spec.isolation && task.facts.treeId;
    const callee = calleeFrame(state, task);
    if (tree && history.deliveries.get(tree)?.status === "conflict") found.conflicted.push(attempts);
    else if (callee) searchFrame(callee);
    else if (!isCompleted(task)) found.dropped.push(attempts.filter(({ outcome }) => outcome?.status === "dropped"));
  }

  searchFrame(topFrame(state));
  return [
    ...forget(history, found.dropped.flat(), "it was dropped"),
    ...forget(history, found.unmet.flat(), "its phase's `require` was false"),
    ...forget(history, found.conflicted.flat(), "its patch did not apply"),
  ];
}
