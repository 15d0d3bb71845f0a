import type { RunRecord, RunStatus } from "../contracts/record.ts";
import type { Environment, RunHandle } from "../contracts/requests.ts";
import { journalPath } from "../journal/journal.ts";
import { prune, recordPath, saveRecord } from "../journal/store.ts";
import { headingOf, recordOf } from "../report/aggregate.ts";
import { viewOf } from "../report/view.ts";
import { fingerprint } from "../workspace/index.ts";
import { Driver } from "./driver.ts";
import type { Parts } from "./executor.ts";

/** Drives a run whose journal has begun a session, then records its end. `release` frees all that the run holds. */
export function conduct(
  parts: Parts,
  environment: Environment,
  redo: string[],
  release: () => Promise<void>,
): RunHandle {
  const { history } = parts.journal;
  const listeners = new Set<() => void>();
  const notify = (): void => {
    for (const listener of listeners) listener();
  };
  const driver = new Driver(parts, redo, notify);
  let record: RunRecord | undefined;
  const done = driver
    .run()
    .then(async () => {
      record = await finish(parts, driver, environment);
      notify();
      return record;
    })
    .finally(release);

  return {
    runId: history.header.runId,
    done,
    view: () =>
      record ??
      viewOf(
        driver.state,
        { ...headingOf(history), status: "running", reason: driver.state.stop?.reason },
        driver.annotate,
      ),
    onChange(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    cancel() {
      if (!record) driver.stop({ status: "cancelled", reason: "A person stopped the run." });
    },
    abort: (agentId) => driver.executor.abort(agentId),
    steer: async (agentId, text) => (await parts.children?.steer(agentId, text)) ?? false,
    transcript: (agentId) => parts.children?.transcript(agentId),
    spending: () => driver.executor.spending,
  };
}

/** The run has been paid for, so no fault in tidying up may keep its result from the caller. */
async function finish(
  { dir, journal, workspace }: Parts,
  driver: Driver,
  { cwd, store, retention }: Environment,
): Promise<RunRecord> {
  const faults = new Set<string>();
  const tidy = async <T>(what: string, action: () => T | Promise<T>): Promise<T | undefined> => {
    try {
      return await action();
    } catch (error) {
      const { message } = error as Error;
      if (message !== driver.state.stop?.reason) faults.add(`${what}: ${message}`);
      return undefined;
    }
  };
  await tidy("Its worktrees could not be cleared", () => workspace.close());
  const { history } = journal;
  const inGit = history.files.seen !== undefined;
  const looking = inGit && tidy("The project's files could not be looked at", () => fingerprint(cwd));
  const endedAt = Date.now();
  const record = recordOf(driver.state, { ...headingOf(history), endedAt, path: recordPath(dir) }, driver.annotate);
  journal.add(
    {
      type: "end",
      at: endedAt,
      status: record.status as RunStatus,
      reason: record.reason,
      files: (await looking) || undefined,
    },
    true,
  );
  const saved = await tidy("Its record could not be saved", () => {
    journal.flush();
    saveRecord(dir, record, history.keepsPatch);
    return true;
  });
  await tidy("Old runs could not be deleted", () => prune(store, retention, dir));
  const reason = [record.reason ?? [], ...faults].flat().join(" ") || undefined;
  return { ...record, reason, path: saved ? record.path : journalPath(dir) };
}
