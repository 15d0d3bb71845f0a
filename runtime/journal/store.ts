// The folder of a project's runs, and the files in each run's folder beside its journal.

import { randomBytes } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { Refusal } from "../contracts/job.ts";
import type { RunRecord, RunSummary } from "../contracts/record.ts";
import { journalPath } from "./journal.ts";
import { writeJsonFile } from "./json-file.ts";
import { acquireLock } from "./lock.ts";

const LARGE_BYTES = 64 * 2 ** 20;
const RUN_ID = /^\d{8}-\d{6}-[0-9a-f]{6}$/;

/** Ids sort by the time at which the run began. */
export function newRunId(now: number): string {
  const [date, time] = new Date(now).toISOString().replace(/[-:]/g, "").split(/[T.]/);
  return `${date}-${time}-${(now % 1000).toString(16).padStart(3, "0")}${randomBytes(2).toString("hex").slice(1)}`;
}

export function makeRunDir(dir: string): void {
  mkdirSync(dirname(dir), { recursive: true, mode: 0o700 });
  mkdirSync(dir, { mode: 0o700 });
}

/** Newest first. */
export function runIds(store: string): string[] {
  if (!existsSync(store)) return [];
  return readdirSync(store)
    .filter((name) => RUN_ID.test(name))
    .sort()
    .reverse();
}

export function findRunDir(store: string, run: string): string {
  const ids = runIds(store);
  const [found, ...others] = run === "last" ? ids.slice(0, 1) : ids.filter((id) => id.startsWith(run));
  if (ids.length === 0) throw new Refusal("This project has no runs yet.");
  if (!found) throw new Refusal(`This project has no run "${run}". The last is ${ids[0]}; \`ultra runs\` lists them.`);
  if (others.length > 0)
    throw new Refusal(`${others.length + 1} runs begin with "${run}", such as ${found} and ${others[0]}.`);
  const dir = join(store, found);
  if (!existsSync(journalPath(dir))) throw new Refusal(`Run ${found} has lost its journal, ${journalPath(dir)}.`);
  return dir;
}

export function recordPath(dir: string): string {
  return join(dir, "run.json");
}

type SavedSummary = RunSummary & { keepsPatch: boolean };

export function summaryOf(dir: string, view: Omit<RunSummary, "dir">): RunSummary {
  const { runId, workflow, status, reason, startedAt, endedAt, counts, usage } = view;
  return { runId, workflow, status, reason, startedAt, endedAt, counts, usage, dir };
}

/** Both files follow from the journal. They exist only while no process has taken the run up again. */
export function saveRecord(dir: string, record: RunRecord, keepsPatch: boolean): void {
  // Results may be most of the file, so what only repeats them is left out.
  const isLarge = statSync(journalPath(dir)).size > LARGE_BYTES;
  const phases = record.phases.map((phase) => {
    const patches = phase.completed.flatMap(({ agentId, patch, branch }) => (patch ? { agentId, patch, branch } : []));
    const inValue = isLarge && phase.results === record.value && { results: undefined, resultsAreValue: true };
    return { ...phase, ...inValue, completed: undefined, patches: patches.length > 0 ? patches : undefined };
  });
  writeJsonFile(recordPath(dir), {
    ...record,
    report: record.report === record.value ? undefined : record.report,
    phases,
  });
  writeJsonFile(join(dir, "summary.json"), { ...summaryOf(dir, record), keepsPatch } satisfies SavedSummary);
}

export function dropRecord(dir: string): void {
  for (const path of [join(dir, "summary.json"), recordPath(dir)]) rmSync(path, { force: true });
}

export function savedSummary(dir: string): SavedSummary | undefined {
  try {
    return { ...JSON.parse(readFileSync(join(dir, "summary.json"), "utf8")), dir };
  } catch {
    return undefined;
  }
}

/** Deletes the oldest completed runs. One that can be resumed or keeps a patch always stays, as does `current`. */
export async function prune(store: string, retention: number, current: string): Promise<void> {
  const dirs = runIds(store).map((id) => join(store, id));
  if (dirs.length <= retention) return;
  const disposable = (dir: string): boolean => {
    const summary = savedSummary(dir);
    return summary?.status === "completed" && !summary.keepsPatch;
  };
  for (const dir of dirs.filter(disposable).slice(retention)) {
    // Another process may be deleting the same run.
    const release = dir === current ? undefined : await acquireLock(dir).catch(() => undefined);
    if (release && disposable(dir)) rmSync(dir, { recursive: true, force: true });
    release?.();
  }
}
