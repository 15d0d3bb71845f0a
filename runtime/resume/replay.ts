import { initialState } from "../interpreter/interpret.ts";
import { play } from "../interpreter/play.ts";
import type { State } from "../interpreter/state.ts";
import type { History } from "../journal/history.ts";
import { type Match, Memory } from "./memory.ts";

export interface Replay {
  state: State;
  matches: Map<number, Match>;
}

/** Where the history's latest session stands on recorded work alone. Nothing starts. */
export function replay(history: History, redo: string[] = []): Replay {
  const { plan, args, options, routes } = history.session;
  const memory = new Memory(history, new Map(routes), redo);
  const matches = new Map<number, Match>();
  const start: State = {
    ...initialState({ ...options, concurrency: Number.POSITIVE_INFINITY, recall: true }),
    stop: { status: "paused", reason: "Only recorded work is replayed." },
  };
  const state = play(plan, start, args, (effect, current) => {
    if (effect.type === "deliver") {
      const delivery = history.deliveries.get(effect.trees.at(-1)?.id ?? "");
      return delivery && { type: "delivered", task: effect.task, delivery };
    }
    if (effect.type !== "recall") return undefined;
    const found = memory.match(current, effect.tasks);
    for (const match of found) matches.set(match.answer.task, match);
    return { type: "recalled", answers: found.map(({ answer }) => answer) };
  });
  return { state, matches };
}
