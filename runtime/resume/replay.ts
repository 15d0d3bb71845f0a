import { initialState } from "../interpreter/interpret.ts";
import { play } from "../interpreter/play.ts";
import type { State } from "../interpreter/state.ts";
import type { History } from "../journal/history.ts";
import { recordedAnswers } from "./answers.ts";
import { AttemptMatcher, type Match } from "./attempt-matcher.ts";
import type { StoppedRun } from "./retries.ts";

export interface Replay extends StoppedRun {
  /** By task. */
  matches: Map<number, Match>;
}

/** How far the latest plan gets on recorded work alone. Nothing starts. */
export function replay(history: History, redo: string[] = []): Replay {
  const { plan, args, options } = history.current;
  const matcher = new AttemptMatcher(history, redo);
  const matches = new Map<number, Match>();
  const start: State = {
    ...initialState({ ...options, concurrency: Infinity, resuming: true }),
    stop: { status: "paused", reason: "Only recorded work is replayed." },
  };
  const state = play(plan, start, args, (effect, current) => {
    if (effect.type === "deliver") {
      const delivery = history.deliveries.get(effect.trees.at(-1)?.id ?? "");
      return delivery && { type: "delivered", task: effect.task, delivery };
    }
    if (effect.type === "ask") return { type: "answered", answers: recordedAnswers(history, current, effect.tasks) };
    if (effect.type !== "decide-reuse") return undefined;
    const found = matcher.match(current, effect.tasks);
    for (const match of found) matches.set(match.decision.task, match);
    return { type: "decided", decisions: found.map(({ decision }) => decision) };
  });
  return { history, state, matches, attemptOf: (task) => matches.get(task)?.attempt };
}
