// Reuse across runs. An agent that only reads is a function of what it is shown and of what its tools return, so its
// answer holds for as long as its recorded calls give the same results.

import { digest } from "../../ir/common/json.ts";
import { READ_TOOLS } from "../../ir/common/vocabulary.ts";
import type { ToolRead } from "../contracts/children.ts";
import type { AgentJob, Job } from "../contracts/job.ts";
import type { Worker } from "../contracts/worker.ts";
import { routeOf } from "../identity/routes.ts";
import type { Attempt } from "../journal/attempt.ts";
import type { History } from "../journal/history.ts";
import { stillTrue } from "../resume/outdated.ts";
import type { CacheStore, Sample } from "./store.ts";

/** In a worktree an agent reads files that are not the project's. */
export function isCacheable(job: Job): job is AgentJob {
  return "agent" in job && job.trees.length === 0 && job.agent.tools.every((tool) => READ_TOOLS.includes(tool));
}

interface Lookup {
  key: string;
  /** A sample is named after the agent that made or last used it. */
  name: string;
  /** The job ran earlier in this run, and is meant to run again. */
  fresh: boolean;
  found?: { name: string; sample: Sample };
}

export class AnswerCache {
  readonly #store: CacheStore;
  readonly #worker: Worker;
  readonly #history: History;
  /** The keys of the jobs that missed, by agent id, until they end. */
  readonly #missed = new Map<string, string>();
  /** The samples that agents of this run have, as `key/name`. Equal items must not share one. */
  readonly #taken = new Set<string>();
  /** The names of the agents that earlier processes of this run have dealt with. */
  readonly #earlier: Set<string>;
  #hasGrown = false;

  constructor(store: CacheStore, worker: Worker, history: History) {
    this.#store = store;
    this.#worker = worker;
    this.#history = history;
    this.#earlier = new Set(history.attempts.map(({ id }) => digest(id)));
  }

  /** For each job, an earlier run's answer that still holds. */
  async find(jobs: { job: AgentJob; fresh: boolean }[]): Promise<(Sample | undefined)[]> {
    const routes = new Map(this.#history.current.routes);
    const shown = await this.#worker.describe(jobs.map(({ job }) => job));
    const lookups = jobs.map(({ job, fresh }, index): Lookup => {
      const { model, thinkingLevel } = routeOf(routes, job.agent);
      const level = job.agent.thinkingLevel === "auto" ? "auto" : thinkingLevel;
      const lookup = {
        key: digest(`${shown[index]} ${model}:${level} ${job.voter ?? 1}`),
        name: digest(job.id),
        fresh,
      };
      this.#taken.add(`${lookup.key}/${lookup.name}`);
      return lookup;
    });
    const others = new Map<string, string[]>();
    for (const lookup of lookups) if (!lookup.fresh) lookup.found = this.#own(lookup) ?? this.#other(lookup, others);

    const isTrue = await stillTrue(
      this.#worker,
      lookups.flatMap(({ found }): ToolRead[] => found?.sample.reads ?? []),
    );
    return lookups.map(({ key, name, found }, index) => {
      if (found?.sample.reads.every(isTrue)) {
        this.#store.touch(key, found.name, name);
        return found.sample;
      }
      this.#missed.set((jobs[index] as { job: Job }).job.id, key);
      return undefined;
    });
  }

  #own({ key, name }: Lookup): Lookup["found"] {
    const sample = this.#store.read(key, name);
    return sample && sample.runId !== this.#history.header.runId ? { name, sample } : undefined;
  }

  /** The same assignment at another position. `others` keeps what is left of each folder's listing. */
  #other({ key }: Lookup, others: Map<string, string[]>): Lookup["found"] {
    const names = others.get(key) ?? this.#store.names(key);
    others.set(key, names);
    for (let name = names.pop(); name !== undefined; name = names.pop()) {
      if (this.#taken.has(`${key}/${name}`) || this.#earlier.has(name)) continue;
      this.#taken.add(`${key}/${name}`);
      const found = this.#own({ key, name, fresh: false });
      if (found) return found;
    }
    return undefined;
  }

  /** What a person tells an agent is no part of its key, so its answer is not kept. */
  noteSteering(agentId: string): void {
    this.#missed.delete(agentId);
  }

  keep({ id, outcome, reads = [] }: Attempt): void {
    const key = this.#missed.get(id);
    this.#missed.delete(id);
    if (key === undefined || outcome?.status !== "completed" || reads.some((read) => !read.digest)) return;
    const { result, model, thinkingLevel, usage } = outcome;
    this.#store.write(key, digest(id), {
      runId: this.#history.header.runId,
      result,
      reads,
      model,
      thinkingLevel,
      usage,
    });
    this.#hasGrown = true;
  }

  close(): void {
    if (this.#hasGrown) this.#store.prune();
  }
}
