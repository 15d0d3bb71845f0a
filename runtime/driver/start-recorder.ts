import type { Route, ToolRead } from "../contracts/children.ts";
import type { AgentJob, Job } from "../contracts/job.ts";
import { phasePathOf } from "../identity/agent-id.ts";
import { isWithin } from "../identity/phase-path.ts";
import { type Routes, routeOf, routeRequest } from "../identity/routes.ts";
import { keyMaker } from "../identity/work-key.ts";
import { itemIdentity, taskAt, withCallers } from "../interpreter/queries.ts";
import type { State } from "../interpreter/state.ts";
import type { Attempt } from "../journal/attempt.ts";
import type { Started } from "../journal/entries.ts";
import type { RunningJobs } from "./running-jobs.ts";
import type { RunServices } from "./services.ts";

export interface JobStart {
  task: number;
  job: Job;
  /** An earlier process's attempt that goes on. */
  earlier?: Attempt;
  /** For a job that the cache answers: what its agent read in the earlier run. */
  cachedReads?: ToolRead[];
}

/** Settles a job's model and thinking level, and journals that it starts. */
export class StartRecorder {
  readonly #services: RunServices;
  readonly #redo: string[];
  readonly #routes: Routes;
  readonly #keyOf: ReturnType<typeof keyMaker>;
  /** The routes that earlier processes gave, by key, so that a retry keeps the level once chosen. */
  readonly #remembered: Map<string, Route | undefined>;
  readonly #chosen = new WeakMap<Job, Route>();

  constructor(services: RunServices, redo: string[]) {
    const { current, attempts } = services.journal.history;
    this.#services = services;
    this.#redo = redo;
    this.#routes = new Map(current.routes);
    this.#keyOf = keyMaker(this.#routes);
    this.#remembered = new Map(attempts.map(({ started }) => [started.key, started.route]));
  }

  /** Whether the decision model has yet to choose the job's thinking level. */
  needsEffort(job: Job): job is AgentJob {
    return "agent" in job && job.agent.thinkingLevel === "auto" && !this.#remembered.has(this.#keyOf(job));
  }

  async chooseEffort(jobs: AgentJob[], { stopped, noteEffortUsage }: RunningJobs): Promise<void> {
    const batch = jobs.map((job) => ({ job, route: routeOf(this.#routes, job.agent) }));
    const levels = await this.#services.worker.chooseEffort(batch, stopped, noteEffortUsage);
    for (const [index, { job, route }] of batch.entries()) {
      this.#chosen.set(job, { ...route, thinkingLevel: levels[index] ?? route.thinkingLevel });
    }
  }

  record(state: State, { task: index, job, earlier, cachedReads }: JobStart): Attempt {
    const { journal } = this.#services;
    if (earlier) {
      const route = "agent" in job ? this.#routeFor(job, this.#keyOf(job)) : undefined;
      journal.add({ type: "continued", attemptId: earlier.started.attemptId, route });
      return earlier;
    }
    const task = taskAt(state, index);
    const { id, form, writes } = job;
    const key = this.#keyOf(job);
    const attemptId = journal.history.attempts.length;
    const started: Started = {
      type: "started",
      attemptId,
      at: Date.now(),
      id,
      phase: phasePathOf(task.facts.id),
      key,
      form,
    };
    if ("agent" in job) {
      started.cachedReads = cachedReads;
      started.request = routeRequest(job.agent);
      started.route = this.#routeFor(job, key);
    }
    if (isWithin(started.phase, this.#redo)) started.redo = true;
    if (job.trees.length > 0) started.trees = job.trees.map((tree) => tree.id);
    if (writes.kind !== "nothing") {
      const [own = "", ...calls] = withCallers(state, task).map((each) => itemIdentity(state, each));
      started.writer = { itemIdentity: own, calls, patterns: writes.kind === "paths" ? writes.patterns : undefined };
    }
    journal.add(started, started.writer !== undefined);
    return journal.history.attempt(attemptId);
  }

  #routeFor(job: AgentJob, key: string): Route {
    const chosen = job.agent.thinkingLevel === "auto" && (this.#chosen.get(job) ?? this.#remembered.get(key));
    return chosen || routeOf(this.#routes, job.agent);
  }
}
