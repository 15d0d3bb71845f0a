import type { RunRecord, RunStatus } from "../contracts/record.ts";
import type { Environment, RunHandle } from "../contracts/requests.ts";
import { journalPath } from "../journal/journal.ts";
import { prune, recordPath, saveRecord } from "../journal/store.ts";
import { withoutOldTails } from "../report/old-tails.ts";
import { headingOf, recordOf, recordOfReplay } from "../report/record.ts";
import { stopReason } from "../report/status.ts";
import { viewOf } from "../report/view.ts";
import { resumeOptions } from "../resume/advice.ts";
import { replay } from "../resume/replay.ts";
import { Driver } from "./driver.ts";
import { type RunServices, release } from "./services.ts";

/** Drives a run whose journal has its `begin` entry, records its end, and releases its services. */
export function driveRun(services: RunServices, environment: Environment, redo: string[]): RunHandle {
  const { journal, worker } = services;
  const listeners = new Set<() => void>();
  const notify = (): void => {
    for (const listener of listeners) listener();
  };
  const driver = new Driver(services, environment, redo, notify);
  let record: RunRecord | undefined;
  const done = driver
    .run()
    .then(async () => {
      record = await finish(services, driver, environment);
      notify();
      return record;
    })
    .finally(() => release(services));
  const heading = () =>
    ({ ...headingOf(journal.history), status: "running", reason: stopReason(driver.state) }) as const;

  return {
    runId: journal.history.header.runId,
    done,
    view: () => record ?? viewOf(driver.state, heading(), driver.annotate),
    onChange(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    cancel(reason = "A person stopped the run.") {
      if (!record) driver.stop({ status: "cancelled", reason });
    },
    answer: (id, value) => driver.answer(id, value),
    defer: (id) => driver.defer(id),
    abort: (agentId) => driver.jobs.abort(agentId),
    steer(agentId, text) {
      driver.cache?.noteSteering(agentId);
      return worker.steer(agentId, text);
    },
    transcript: (agentId) => worker.transcript(agentId),
    spending: () => driver.jobs.spending,
  };
}

/** The run has been paid for, so no fault in tidying up may keep its result from the caller. */
async function finish(services: RunServices, driver: Driver, { store, retention }: Environment): Promise<RunRecord> {
  const { dir, journal, workspace } = services;
  const faults = new Set<string>();
  const tidy = async <T>(what: string, action: () => T | Promise<T>): Promise<T | undefined> => {
    try {
      return await action();
    } catch (error) {
      const { message } = error as Error;
      if (message !== stopReason(driver.state)) faults.add(`${what}: ${message}`);
      return undefined;
    }
  };
  const keepWorktrees = stopReason(driver.state) !== undefined;
  await tidy("Its worktrees could not be cleared", () => workspace.close({ keepWorktrees }));
  const { history } = journal;
  const inGit = history.current.files !== undefined;
  const fingerprint = inGit ? tidy("The project's files could not be read", () => workspace.fingerprint()) : undefined;
  const at = Date.now();
  const heading = { ...headingOf(history), endedAt: at, path: recordPath(dir) };
  let record = withoutOldTails(recordOf(driver.state, heading, driver.annotate), history);
  if (driver.hasReopened)
    record = recordOfReplay(replay(history), { ...heading, status: record.status, reason: record.reason });
  else if (record.status !== "completed")
    record.resumeWith = resumeOptions({ history, state: driver.state, attemptOf: driver.attemptOf }, driver.blocked);
  const status = record.status as RunStatus;
  journal.add({ type: "end", at, status, reason: record.reason, files: await fingerprint }, true);
  const saved = await tidy("Its record could not be saved", () => {
    journal.flush();
    saveRecord(dir, record, history.keepsPatch);
    return true;
  });
  driver.cache?.close();
  await tidy("Old runs could not be deleted", () => prune(store, retention, dir));
  const reason = [record.reason ?? [], ...faults].flat().join(" ") || undefined;
  // Without its last entry the run counts as interrupted, and a resume concludes it.
  if (!saved && record.status !== "completed") record.resumeWith ??= [];
  return { ...record, reason, path: saved ? record.path : journalPath(dir) };
}
