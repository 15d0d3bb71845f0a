import type { Activity, ChildRequest, Children } from "./children.ts";
import type { AgentJob, CommandJob, Outcome } from "./job.ts";

/**
 * Carries out jobs: enters the workspace, runs the child or command, and leaves. Only JSON and abort signals go in, and
 * only JSON comes out, so a worker could be on another machine.
 */
export interface Worker extends Omit<Children, "run"> {
  /** Never rejects. When the signal aborts, the outcome is `interrupted`. */
  run(job: WorkerJob, signal: AbortSignal, onActivity: (activity: Activity) => void): Promise<Outcome>;
}

export type WorkerJob = { attempt: number } & (CommandJob | (AgentJob & Pick<ChildRequest, "route" | "session">));
