import { join } from "node:path";
import type { Activity, Route } from "../contracts/children.ts";
import { type Job, type Outcome, sumUsage, type Usage } from "../contracts/job.ts";
import type { AgentView } from "../contracts/record.ts";
import type { WorkerJob } from "../contracts/worker.ts";
import type { Attempt } from "../journal/attempt.ts";
import { costReason } from "../report/status.ts";
import type { RunServices } from "./services.ts";

type Progress = Pick<AgentView, "activeAt" | "tool" | "toolDetail" | "retries" | "turns" | "waiting">;

const ABORTED = { code: "aborted", message: "A person stopped it.", retryable: true } as const;

/** Hands jobs to the worker, journals what it reports, and keeps track of those in progress. */
export class RunningJobs {
  /** What this process has spent, by model. */
  readonly spending = new Map<string, Usage>();
  readonly #services: RunServices;
  readonly #onProgress: () => void;
  readonly #running = new Map<string, { controller: AbortController; progress: Progress; aborted: boolean }>();
  readonly #stopping = new AbortController();
  readonly stopped: AbortSignal = this.#stopping.signal;

  constructor(services: RunServices, onProgress: () => void) {
    this.#services = services;
    this.#onProgress = onProgress;
  }

  progressOf(agentId: string): Progress | undefined {
    return this.#running.get(agentId)?.progress;
  }

  abort(agentId: string): boolean {
    const running = this.#running.get(agentId);
    if (!running) return false;
    running.aborted = true;
    running.controller.abort();
    return true;
  }

  stopAll(): void {
    this.#stopping.abort();
    for (const { controller } of this.#running.values()) controller.abort();
  }

  /** Never rejects. The outcome's usage and changes include those of earlier processes. */
  async run(job: Job, attempt: Attempt, resumed: boolean): Promise<Outcome> {
    if (this.stopped.aborted) return { status: "interrupted" };
    const { started, usage: usedBefore, changed: changedBefore } = attempt;
    const progress = { activeAt: resumed ? Date.now() : started.at };
    const running = { controller: new AbortController(), progress, aborted: false };
    const onEvent = (event: Activity) => this.#note(event, progress, started.attemptId);
    this.#running.set(job.id, running);
    const workerJob = this.#forWorker(job, attempt, resumed);
    const outcome = await this.#services.worker.run(workerJob, running.controller.signal, onEvent);
    this.#running.delete(job.id);

    const model = outcome.model ?? attempt.route?.model ?? "";
    if (outcome.usage) this.#spend(model, outcome.usage);
    if (usedBefore) outcome.usage = sumUsage([usedBefore, outcome.usage]);
    if (changedBefore) outcome.changed = [...new Set([...changedBefore, ...(outcome.changed ?? [])])];
    const wasAborted = running.aborted && outcome.status === "interrupted";
    return wasAborted ? { ...outcome, status: "dropped", problem: ABORTED } : outcome;
  }

  readonly noteEffortUsage = (model: string, usage: Usage): void => {
    this.#services.journal.add({ type: "effort", usage });
    this.#spend(model, usage);
    this.#checkCost();
  };

  #spend(model: string, usage: Usage): void {
    this.spending.set(model, sumUsage([this.spending.get(model), usage]));
  }

  /** Checked after each answer, so a run passes `maxCost` only by the requests in flight. */
  #checkCost(): void {
    const { cost, current } = this.#services.journal.history;
    const { maxCost = Infinity } = current.options;
    if (cost >= maxCost) this.#services.worker.pause(costReason(cost, maxCost));
  }

  #forWorker(job: Job, { started, route }: Attempt, resume: boolean): WorkerJob {
    if (!("agent" in job)) return Object.assign(job, { attempt: started.attemptId });
    const { header, current } = this.#services.journal.history;
    const dir = join(this.#services.dir, "sessions");
    const session = {
      dir,
      id: `${header.runId}-${started.attemptId}`,
      name: `${current.plan.name}: ${job.id}`,
      resume,
    };
    return Object.assign(job, { attempt: started.attemptId, route: route as Route, session });
  }

  #note(event: Activity, progress: Progress, attemptId: number): void {
    const { journal } = this.#services;
    progress.activeAt = Date.now();
    if (event.type === "tool") Object.assign(progress, { tool: event.tool, toolDetail: event.detail });
    else if (event.type === "retry") progress.retries = (progress.retries ?? 0) + 1;
    else if (event.type === "waiting")
      progress.waiting = event.reason ? { reason: event.reason, until: event.until } : undefined;
    else if (event.type === "read") journal.add({ type: "read", attemptId, read: event.read });
    else if (event.type === "turn") {
      progress.turns = (progress.turns ?? 0) + 1;
      journal.add({ type: "turn", attemptId, usage: event.usage });
      this.#checkCost();
    }
    this.#onProgress();
  }
}
