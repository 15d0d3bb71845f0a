// The runtime's entry point. Each way of beginning throws a `Refusal` when it cannot, with nothing spent.

import * as resume from "./driver/resume.ts";
import type { Backend } from "./driver/services.ts";
import * as start from "./driver/start.ts";
import { openJournal } from "./journal/journal.ts";
import { localWorker } from "./worker/local-worker.ts";
import { openWorkspace } from "./workspace/index.ts";

export type { Environment, Limits, ResumeRequest, RunHandle, RunRequest } from "./contracts/requests.ts";
export { startDryRun } from "./dry-run/dry-run.ts";
export { runCase } from "./dry-run/test-case.ts";
export type { RunDetails } from "./report/details.ts";
export { listRuns, readRun, type StoredRun } from "./report/stored.ts";

/** Everything on this machine and in this process. */
export const LOCAL: Backend = { openJournal, openWorkspace, createWorker: localWorker };

export const startRun = start.startRun.bind(null, LOCAL);
export const resumeRun = resume.resumeRun.bind(null, LOCAL);
export const explainResume = resume.explainResume.bind(null, LOCAL);
