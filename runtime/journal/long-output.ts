// A command's `lines` only repeat its `stdout`, so the journal leaves them out where that is long.

import { linesOf } from "../contracts/job.ts";
import type { Entry } from "./entries.ts";
import type { History } from "./history.ts";

const LONG = 4096;

type Output = { stdout: string; lines: string[] | null };

export function withoutLines(entry: Entry, history: History): Entry {
  if (entry.type !== "ended" || entry.outcome.status !== "completed") return entry;
  const result = entry.outcome.result as Output;
  if (history.attempt(entry.attemptId).started.form !== "command" || result.stdout.length <= LONG) return entry;
  // The key keeps its place, as a prompt that holds the result must read the same after a resume.
  return { ...entry, outcome: { ...entry.outcome, result: { ...result, lines: null } }, withoutLines: true };
}

export function withLines(entry: Entry): Entry {
  if (entry.type === "ended" && entry.withoutLines && entry.outcome.status === "completed") {
    const result = entry.outcome.result as Output;
    result.lines = linesOf(result.stdout);
  }
  return entry;
}
