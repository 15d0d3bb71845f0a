import { foldCase, foldPattern, overlaps, type WritePattern } from "../../ir/writes/write-set.ts";
import type { Share } from "../contracts/job.ts";
import { changesSince, takeFingerprint } from "./fingerprint.ts";
import { findRepository, type Repository } from "./git.ts";
import { ignoresCase, realPath } from "./paths.ts";

/** A job, as the others in its folder know it. */
export interface Occupant {
  /** Whether it has a program running whose writes no guard or sandbox sees. */
  unwatched(): boolean;
  /** Absolute paths. */
  changed: ReadonlySet<string>;
}

interface Watch {
  witness: Occupant;
  /** Those that were there at some time during the watch. */
  others: Set<Occupant>;
  spoilt: boolean;
}

/** A working directory, the project's or a worktree's, and what the jobs in it must know of each other. */
export class Site {
  readonly cwd: string;
  /** In a worktree: its top folder, and the real path of the working tree that it stands for. */
  readonly worktree: { root: string; project: string } | undefined;
  readonly #owners = new Map<string, Map<string, string>>();
  readonly #holds = new Set<{ patterns: WritePattern[]; released: Promise<void> }>();
  readonly #occupants = new Set<Occupant>();
  readonly #watches = new Set<Watch>();
  #real: string | undefined;
  #ignoresCase: boolean | undefined;
  #repository: Promise<Repository | undefined> | undefined;

  constructor(cwd: string, worktree?: Site["worktree"]) {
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

  /** Waits for every earlier hold that overlaps, and gives the way to release this one. */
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

  arrive(occupant: Occupant): void {
    this.#occupants.add(occupant);
    for (const watch of this.#watches) watch.others.add(occupant);
  }

  depart(occupant: Occupant): void {
    this.#occupants.delete(occupant);
  }

  /**
   * Runs an unconfined program, and asks git which files changed meanwhile. Nothing is laid to it that a sibling may
   * have done: no file that one wrote through its guard, and none at all while another such program ran.
   */
  async witness<T>(witness: Occupant, run: () => Promise<T>): Promise<{ result: T; changed: string[] }> {
    const others = new Set(this.#occupants);
    const watch = { witness, others, spoilt: [...others].some((other) => other !== witness && other.unwatched()) };
    for (const other of this.#watches) {
      if (other.witness !== witness) other.spoilt = watch.spoilt = true;
    }
    this.#watches.add(watch);
    try {
      const repository = await this.repository();
      const before = repository && !watch.spoilt && (await takeFingerprint(repository).catch(() => undefined));
      const result = await run();
      const changed = before && !watch.spoilt ? await changesSince(repository, before).catch(() => []) : [];
      const siblings = [...others].filter((other) => other !== witness);
      const own = changed.filter((path) => !siblings.some((sibling) => sibling.changed.has(path)));
      return { result, changed: watch.spoilt ? [] : own };
    } finally {
      this.#watches.delete(watch);
    }
  }
}
