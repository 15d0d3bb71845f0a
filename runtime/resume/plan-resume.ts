import { isWithin } from "../identity/phase-path.ts";
import type { Begin, Forgot } from "../journal/entries.ts";
import type { History } from "../journal/history.ts";
import { type Replay, replay } from "./replay.ts";
import { forget, retriesOf } from "./retries.ts";

/** Works out the entries with which a resume begins, and a preview of how far it gets before it starts anything. */
export function planResume(
  history: History,
  begin: Begin,
  redo: string[],
): { entries: (Begin | Forgot)[]; preview: Replay } {
  // Each replay of a large run takes a while, so none is made whose answer is known.
  const stopped = history.end?.status === "completed" ? undefined : replay(history, redo);
  const retries = stopped ? retriesOf(stopped) : [];
  const entries: (Begin | Forgot)[] = [...retries, begin];
  let preview = stopped;
  if (changesWork(history, begin) || retries.length > 0) preview = replay(history.after(entries), redo);

  // `--redo` permits the writes that are waiting for it. A phase that has none is run again as a whole.
  const waiting = [...(preview?.matches.values() ?? [])].filter(({ repeats }) => repeats);
  const whole = redo.filter((name) => !waiting.some(({ phase }) => isWithin(phase, [name])));
  const latest = preview?.history ?? history;
  const redone = latest.attempts.filter(({ phase, forgotten }) => !forgotten && isWithin(phase, whole));
  entries.push(...forget(latest, redone, "--redo names its phase"));
  return { entries, preview: preview && redone.length === 0 ? preview : replay(history.after(entries), redo) };
}

/** Whether the new process could match jobs and attempts otherwise than the last one did. */
function changesWork({ current }: History, { plan, routes, options }: Begin): boolean {
  const { sandbox, sequential } = current.options;
  const sameOrder = options.sandbox === sandbox && options.sequential === sequential;
  return plan !== undefined || !sameOrder || JSON.stringify(routes) !== JSON.stringify(current.routes);
}
