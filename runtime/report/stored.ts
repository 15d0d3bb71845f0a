// Reads runs back from their folders.

import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { JsonObject } from "../../ir/common/json.ts";
import type { Plan } from "../../ir/plan/plan.ts";
import { Refusal, sumUsage } from "../contracts/job.ts";
import type { RunRecord, RunSummary, RunView } from "../contracts/record.ts";
import type { Begin } from "../journal/entries.ts";
import { journalPath, readJournal } from "../journal/journal.ts";
import { isLocked } from "../journal/lock.ts";
import { findRunDir, recordPath, runIds, savedSummary, summaryOf } from "../journal/store.ts";
import { replay } from "../resume/replay.ts";
import { answersOf, changesOf } from "./answers.ts";
import { detailsOf, type RunDetails } from "./details.ts";
import { withoutOldTails } from "./old-tails.ts";
import { headingOf, recordOfReplay } from "./record.ts";
import { countsOf } from "./view.ts";

export interface StoredRun {
  record: RunRecord;
  plan: Plan;
  /** Those of the last process that ran it. */
  options: Begin["options"];
  details(): RunDetails;
  /** Each piece of work's result or drop, and the files that it changed, as a workflow test gives them. */
  script(): { answers: JsonObject; changed?: JsonObject };
}

/** Replays the journal, so that a run which is going on or was killed reads like any other. */
export async function readRun(store: string, run: string): Promise<StoredRun> {
  const dir = findRunDir(store, run);
  const live = await isLocked(dir);
  const { history } = readJournal(dir);
  const status: RunView["status"] = history.end?.status ?? (live ? "running" : "interrupted");
  const path = existsSync(recordPath(dir)) ? recordPath(dir) : journalPath(dir);
  const heading = { ...headingOf(history), status, reason: history.end?.reason, path };
  const replayed = replay(history);
  const record = recordOfReplay(replayed, heading);
  return {
    record,
    plan: history.current.plan,
    options: history.current.options,
    details: () => detailsOf(replayed),
    script: () => ({
      answers: withoutOldTails(answersOf(replayed.state), history),
      changed: changesOf(replayed.state),
    }),
  };
}

/** Newest first. A run whose journal cannot be read is listed with the reason. */
export async function listRuns(store: string): Promise<RunSummary[]> {
  const summaries: RunSummary[] = [];
  for (const runId of runIds(store)) {
    const dir = join(store, runId);
    try {
      summaries.push(summaryOf(dir, savedSummary(dir) ?? (await readRun(store, runId)).record));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      summaries.push(unreadable(dir, runId, error.message));
    }
  }
  return summaries;
}

function unreadable(dir: string, runId: string, reason: string): RunSummary {
  const nothing = { counts: countsOf([]), usage: sumUsage([]), startedAt: statSync(dir).mtimeMs };
  return { runId, dir, workflow: "(unreadable)", status: "interrupted", reason, ...nothing };
}
