import { rmSync } from "node:fs";
import { join } from "node:path";
import { Refusal } from "../contracts/job.ts";
import type { Environment, RunHandle, RunRequest } from "../contracts/requests.ts";
import { JOURNAL_FORMAT } from "../journal/entries.ts";
import type { Journal } from "../journal/journal.ts";
import { makeRunDir, newRunId } from "../journal/store.ts";
import { driveRun } from "./drive-run.ts";
import { boundArguments, checkKnownAgents, preflight } from "./preflight.ts";
import { type Backend, release, workspaceOptions } from "./services.ts";

export async function startRun(backend: Backend, request: RunRequest, environment: Environment): Promise<RunHandle> {
  const { plan, args, limits, sequential = false, optimise = true, cache } = request;
  const { cwd, store, sandbox } = environment;
  checkKnownAgents(plan, boundArguments(plan, args), limits.maxAgents);
  const runId = newRunId(Date.now());
  const dir = join(store, runId);
  let journal: Journal | undefined;
  const workspace = backend.openWorkspace({ cwd, dir, sandbox, ...workspaceOptions(limits, () => journal as Journal) });
  const worker = backend.createWorker(workspace, environment, limits);
  try {
    const begin = await preflight(
      plan,
      args,
      { ...limits, sequential, optimise, cache, sandbox, cwd },
      { workspace, worker },
    );
    try {
      makeRunDir(dir);
      journal = await backend.openJournal(dir, { type: "run", format: JOURNAL_FORMAT, runId, cwd, at: Date.now() });
      journal.add(begin);
      journal.flush();
    } catch (error) {
      rmSync(dir, { recursive: true, force: true });
      throw new Refusal(`The run cannot be recorded in ${store}, so it did not begin. ${(error as Error).message}`);
    }
    return driveRun({ dir, journal, workspace, worker }, environment, []);
  } catch (error) {
    await release({ worker, journal });
    throw error;
  }
}
