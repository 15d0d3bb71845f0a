// Each way of beginning throws a `Refusal` when it cannot, with nothing spent.

export type { Environment, Limits, ResumeRequest, RunHandle, RunRequest } from "./contracts/requests.ts";
export { explainResume, resumeRun, startRun } from "./driver/begin.ts";
export { startDryRun } from "./dry-run/dry-run.ts";
export { listRuns, readRun } from "./report/stored.ts";
