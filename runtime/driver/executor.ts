import { once } from "node:events";
import { join } from "node:path";
import type { ThinkingLevel } from "../../ir/plan/plan.ts";
import type { Activity, Children, Route } from "../contracts/children.ts";
import { type Job, type Outcome, sumUsage, type Usage } from "../contracts/job.ts";
import type { AgentView } from "../contracts/record.ts";
import type { Fence, Workspace } from "../contracts/workspace.ts";
import { sessionDrop } from "../interpreter/scope.ts";
import type { Attempt } from "../journal/history.ts";
import type { Journal } from "../journal/journal.ts";

export interface Parts {
  dir: string;
  journal: Journal;
  workspace: Workspace;
  /** Absent when the plan has no prompt step. */
  children?: Children;
  vetCommand?(argv: string[], cwd: string): Promise<string | undefined>;
}

type Pulse = Pick<AgentView, "activeAt" | "tool" | "toolDetail" | "retries" | "turns">;

interface Running {
  controller: AbortController;
  pulse: Pulse;
  aborted?: true;
}

/** Carries out jobs that the journal knows to have started, and keeps track of those in progress. */
export class Executor {
  /** What this process has spent, by model. */
  readonly spending = new Map<string, Usage>();
  readonly #parts: Parts;
  readonly #onActivity: () => void;
  readonly #running = new Map<string, Running>();
  readonly #stopping = new AbortController();

  constructor(parts: Parts, onActivity: () => void) {
    this.#parts = parts;
    this.#onActivity = onActivity;
  }

  pulseOf(agentId: string): Pulse | undefined {
    return this.#running.get(agentId)?.pulse;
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

  async chooseEffort(batch: Parameters<Children["chooseEffort"]>[0]): Promise<(ThinkingLevel | undefined)[]> {
    return (await this.#parts.children?.chooseEffort(batch, this.#stopping.signal)) ?? [];
  }

  /** Never rejects. The outcome's usage and changes include those of earlier processes. */
  async run(job: Job, attempt: Attempt, resumed: boolean): Promise<Outcome> {
    if (this.#stopping.signal.aborted) return { status: "interrupted" };
    const running: Running = { controller: new AbortController(), pulse: { activeAt: attempt.started.at } };
    if (resumed) running.pulse.activeAt = Date.now();
    const { signal } = running.controller;
    const { usage: usedBefore, changed: changedBefore } = attempt;
    this.#running.set(job.id, running);
    let outcome: Outcome;
    let fence: Fence | undefined;
    try {
      fence = await this.#parts.workspace.enter(job, { signal, onWrite: (path) => this.#noteWrite(attempt, path) });
      outcome = await this.#work(job, attempt, resumed, fence, running);
    } catch (error) {
      outcome = signal.aborted ? { status: "interrupted" } : sessionDrop((error as Error).message);
    }
    try {
      if (fence) Object.assign(outcome, await fence.leave());
    } catch (error) {
      outcome = { ...outcome, ...sessionDrop(`Its changes could not be settled: ${(error as Error).message}`) };
    }
    this.#running.delete(job.id);

    if (outcome.usage) this.#spend(outcome.model ?? attempt.started.route?.model ?? "", outcome.usage);
    if (usedBefore) outcome.usage = sumUsage([usedBefore, outcome.usage]);
    if (changedBefore) outcome.changed = [...new Set([...changedBefore, ...(outcome.changed ?? [])])];
    if (!running.aborted || outcome.status !== "interrupted") return outcome;
    return {
      ...outcome,
      status: "dropped",
      problem: { code: "aborted", message: "A person stopped it.", retryable: true },
    };
  }

  async #work(job: Job, attempt: Attempt, resume: boolean, fence: Fence, running: Running): Promise<Outcome> {
    const { dir, journal, workspace, children, vetCommand } = this.#parts;
    const { signal } = running.controller;
    if (job.form === "command") {
      // A guard may be waiting for a person's answer, and that must not hold up a cancel.
      const veto =
        vetCommand &&
        (await Promise.race([vetCommand(job.argv, fence.cwd), once(signal, "abort").then(() => undefined)]));
      signal.throwIfAborted();
      return veto === undefined ? workspace.runCommand(job, fence, signal) : sessionDrop(veto);
    }
    const { route, stamp } = attempt.started as { route: Route; stamp: number };
    if (!children) throw new Error("The run has no way to reach a model.");
    const { header, session: current } = journal.history;
    const session = {
      dir: join(dir, "sessions"),
      id: `${header.runId}-${stamp}`,
      name: `${current.plan.name}: ${job.id}`,
      resume,
    };
    const onActivity = (activity: Activity): void => this.#note(activity, running.pulse, stamp);
    return children.run({ job, route, cwd: fence.cwd, session }, { signal, fence, onActivity });
  }

  #noteWrite({ started }: Attempt, path: string): void {
    this.#parts.journal.add({ type: "wrote", stamp: started.stamp, path });
    this.#parts.journal.flush();
  }

  #note(activity: Activity, pulse: Pulse, stamp: number): void {
    pulse.activeAt = Date.now();
    if (activity.type === "tool") Object.assign(pulse, { tool: activity.tool, toolDetail: activity.detail });
    else if (activity.type === "retry") pulse.retries = (pulse.retries ?? 0) + 1;
    else if (activity.type === "turn") {
      pulse.turns = (pulse.turns ?? 0) + 1;
      this.#parts.journal.add({ type: "turn", stamp, usage: activity.usage });
    }
    this.#onActivity();
  }

  #spend(model: string, usage: Usage): void {
    this.spending.set(model, sumUsage([this.spending.get(model), usage]));
  }
}
