import type { Route } from "../contracts/children.ts";
import type { AgentJob, Job } from "../contracts/job.ts";
import type { State } from "../interpreter/state.ts";
import { at } from "../interpreter/table.ts";
import type { Attempt } from "../journal/history.ts";
import type { Journal } from "../journal/journal.ts";
import { keyMaker, placeOf, type Routes, routeOf } from "../resume/identity.ts";
import { phasePathOf } from "../resume/phase-path.ts";
import type { Executor } from "./executor.ts";

export interface Launch {
  task: number;
  job: Job;
  /** An earlier process's attempt that goes on. */
  earlier?: Attempt;
}

/** Settles a job's model and level, and records that it starts. */
export class Registrar {
  readonly #journal: Journal;
  readonly #routes: Routes;
  readonly #keyOf: ReturnType<typeof keyMaker>;
  /** The routes that earlier processes gave, by key, so that a retry keeps the level once chosen. */
  readonly #remembered: Map<string, Route | undefined>;
  readonly #chosen = new WeakMap<Job, Route>();

  constructor(journal: Journal, routes: Routes) {
    this.#journal = journal;
    this.#routes = routes;
    this.#keyOf = keyMaker(routes);
    this.#remembered = new Map(journal.history.attempts.map(({ started }) => [started.key, started.route]));
  }

  needsEffort({ job }: Launch): boolean {
    return job.form === "prompt" && job.agent.thinkingLevel === "auto" && !this.#remembered.has(this.#keyOf(job));
  }

  async chooseEffort(launches: Launch[], executor: Executor): Promise<void> {
    const batch = launches.flatMap(({ job }) =>
      job.form === "prompt" ? [{ job, route: routeOf(this.#routes, job.agent) }] : [],
    );
    const levels = await executor.chooseEffort(batch);
    for (const [index, { job, route }] of batch.entries()) {
      this.#chosen.set(job, { ...route, thinkingLevel: levels[index] ?? route.thinkingLevel });
    }
  }

  record(state: State, { task: index, job, earlier }: Launch): Attempt {
    if (earlier) {
      this.#journal.add({ type: "continued", stamp: earlier.started.stamp });
      return earlier;
    }
    const task = at(state.tasks, index);
    const { id, form, writes, trees } = job;
    const key = this.#keyOf(job);
    const stamp = this.#journal.history.attempts.length;
    const patterns = writes.kind === "paths" ? writes.patterns : undefined;
    const writer = writes.kind === "nothing" ? undefined : { ...placeOf(state, task), patterns };
    this.#journal.add(
      {
        type: "started",
        stamp,
        at: Date.now(),
        id,
        phase: phasePathOf(task),
        key,
        form,
        route: job.form === "prompt" ? this.#routeFor(job, key) : undefined,
        trees: trees.length > 0 ? trees.map((tree) => tree.id) : undefined,
        writer,
      },
      writer !== undefined,
    );
    return this.#journal.history.attempt(stamp);
  }

  #routeFor(job: AgentJob, key: string): Route {
    const chosen =
      job.agent.thinkingLevel === "auto" ? (this.#chosen.get(job) ?? this.#remembered.get(key)) : undefined;
    return chosen ?? routeOf(this.#routes, job.agent);
  }
}
