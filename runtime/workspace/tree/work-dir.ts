import { foldCase, foldPattern, overlaps, type WritePattern } from "../../../ir/writes/write-set.ts";
import type { Share } from "../../contracts/job.ts";
import { findRepository, type Repository } from "../system/git.ts";
import { ignoresCase, realPath } from "../system/paths.ts";
import { changesSince, takeFingerprint } from "./fingerprint.ts";

/** What the other jobs in a working directory need to know about a running job. */
export interface ActiveJob {
  /** Whether it has a program running whose writes no guard or sandbox sees. */
  runsUnconfined(): boolean;
  /** Absolute paths. */
  changed: ReadonlySet<string>;
}

interface Observation {
  job: ActiveJob;
  /** The jobs that were running at some time during the observation. */
  others: Set<ActiveJob>;
  /** Another unconfined program ran meanwhile, so changes cannot be attributed. */
  ambiguous: boolean;
}

/** A working directory, the project's or a worktree's, with the jobs running in it and the files that they own. */
export class WorkDir {
  readonly cwd: string;
  /** In a worktree: its top folder, and the real path of the working tree that it stands for. */
  readonly worktree: { root: string; project: string } | undefined;
  readonly #owners = new Map<string, Map<string, string>>();
  readonly #holds = new Set<{ patterns: WritePattern[]; released: Promise<void> }>();
  readonly #jobs = new Set<ActiveJob>();
  readonly #observations = new Set<Observation>();
  #real: string | undefined;
  #ignoresCase: boolean | undefined;
  #repository: Promise<Repository | undefined> | undefined;

  constructor(cwd: string, worktree?: WorkDir["worktree"]) {
    this.cwd = cwd;
    this.worktree = worktree;
  }

  get real(): string {
    this.#real ??= realPath(this.cwd);
    return this.#real;
  }

  get ignoresCase(): boolean {
    this.#ignoresCase ??= ignoresCase(this.real);
    return this.#ignoresCase;
  }

  repository(): Promise<Repository | undefined> {
    this.#repository ??= findRepository(this.cwd).catch(() => undefined);
    return this.#repository;
  }

  /** Makes the job the owner of a file, known by all these keys, or names the sibling that already is. */
  claim(shares: Share[], keys: string[]): Share | undefined {
    const ledgers = shares
      .filter(({ rule }) => rule === "first-writer")
      .map((share) => ({ share, owners: this.#owners.get(share.group) ?? new Map<string, string>() }));
    const names = ledgers.length > 0 && this.ignoresCase ? keys.map(foldCase) : keys;
    for (const { share, owners } of ledgers) {
      const owner = names.map((name) => owners.get(name)).find((each) => each !== undefined && each !== share.owner);
      if (owner !== undefined) return { ...share, owner };
    }
    for (const { share, owners } of ledgers) {
      this.#owners.set(share.group, owners);
      for (const name of names) owners.set(name, share.owner);
    }
    return undefined;
  }

  /** Waits for every earlier hold that overlaps, and returns a function that releases this one. */
  async hold(wanted: WritePattern[], signal: AbortSignal): Promise<() => void> {
    const patterns = this.ignoresCase ? wanted.map(foldPattern) : wanted;
    const earlier = [...this.#holds].filter((other) =>
      other.patterns.some((a) => patterns.some((b) => overlaps(a, b))),
    );
    const { promise: released, resolve } = Promise.withResolvers<void>();
    const hold = { patterns, released };
    const release = () => {
      this.#holds.delete(hold);
      resolve();
    };
    this.#holds.add(hold);
    if (earlier.length === 0) return release;
    signal.addEventListener("abort", release);
    if (!signal.aborted) await Promise.race([released, Promise.all(earlier.map((other) => other.released))]);
    signal.removeEventListener("abort", release);
    if (signal.aborted) release();
    signal.throwIfAborted();
    return release;
  }

  addJob(job: ActiveJob): void {
    this.#jobs.add(job);
    for (const observation of this.#observations) observation.others.add(job);
  }

  removeJob(job: ActiveJob): void {
    this.#jobs.delete(job);
  }

  /**
   * Runs an unconfined program, and asks git which files changed meanwhile. Files that a sibling wrote with a
   * guarded tool are left out. If another unconfined program ran at the same time, no change is attributed to either.
   */
  async observeChanges<T>(job: ActiveJob, run: () => Promise<T>): Promise<{ result: T; changed: string[] }> {
    const others = new Set(this.#jobs);
    const observation = {
      job,
      others,
      ambiguous: [...others].some((other) => other !== job && other.runsUnconfined()),
    };
    for (const other of this.#observations) {
      if (other.job !== job) other.ambiguous = observation.ambiguous = true;
    }
    this.#observations.add(observation);
    try {
      const repository = await this.repository();
      const before = repository && !observation.ambiguous && (await takeFingerprint(repository).catch(() => undefined));
      const result = await run();
      const changed = before && !observation.ambiguous ? await changesSince(repository, before).catch(() => []) : [];
      const siblings = [...others].filter((other) => other !== job);
      const own = changed.filter((path) => !siblings.some((sibling) => sibling.changed.has(path)));
      return { result, changed: observation.ambiguous ? [] : own };
    } finally {
      this.#observations.delete(observation);
    }
  }
}
