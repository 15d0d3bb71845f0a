import type { History } from "../journal/history.ts";

/**
 * In a journal of format 1, an agent's `transcriptTail` holds what its tools returned. Those tails are left out of what
 * is shown. The journal keeps them, since a later prompt may have been made from one.
 */
export function withoutOldTails<Shown>(shown: Shown, { attempts }: History): Shown {
  const old = new Set<unknown>();
  for (const { started, outcome } of attempts) {
    const isOldAgent = started.untracked && started.form === "prompt";
    if (isOldAgent && outcome?.status === "dropped") old.add(outcome.problem.transcriptTail);
  }
  if (old.size === 0) return shown;
  return JSON.parse(
    JSON.stringify(shown, (key, value) => (key === "transcriptTail" && old.has(value) ? undefined : value)),
  );
}
