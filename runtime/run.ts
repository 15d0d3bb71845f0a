// Each way of beginning throws a `Refusal` when it cannot, with nothing spent.
export { explainResume, resumeRun, startRun } from "./driver/begin.ts";
export { startDryRun } from "./dry-run/dry-run.ts";
export { listRuns, readRun } from "./report/stored.ts";
export type { Environment, Limits, ResumeRequest, RunHandle, RunRequest } from "./requests.ts";
