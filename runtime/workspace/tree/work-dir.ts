import type { Stats } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { foldCase, foldPattern, overlaps, type WritePattern } from "../../../ir/writes/write-set.ts";
import type { Share } from "../../contracts/job.ts";
import type { Bytes } from "../system/files.ts";
import { findRepository, isIgnoredFolder, type Repository } from "../system/git.ts";
import { ignoresCase, isWithin, realPath, statOf } from "../system/paths.ts";
import { lockProject, type ProjectLock } from "../system/project-lock.ts";
import { Semaphore } from "../system/semaphore.ts";
import { ignoredEntries } from "./ignored.ts";
import { Listing } from "./listing.ts";
import type { Worktree } from "./worktree.ts";

/** A working directory, the project's or a worktree's: who may change it now, and who owns its files. */
export class WorkDir {
  readonly cwd: string;
  readonly worktree: Worktree | undefined;
  readonly #owners = new Map<string, Map<string, { name: string; owner: string }>>();
  readonly #holds = new Set<{ patterns: WritePattern[]; released: Promise<void> }>();
  readonly #turn = new Semaphore();
  /** How many users of `enterActivity` there are now, and have been. */
  readonly #activity = { now: 0, ever: 0 };
  #listing: Listing | undefined;
  #ignoredFolders: Promise<string[]> | undefined;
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

  /** Undefined outside git, and in a folder that git ignores, since it can tell nothing about that. */
  repository(): Promise<Repository | undefined> {
    this.#repository ??= findRepository(this.cwd).then(
      async (repository) => (!this.worktree && (await isIgnoredFolder(this.real, repository)) ? undefined : repository),
      () => undefined,
    );
    return this.#repository;
  }

  /** A step's `cwd` as a plain relative path. Throws unless it is a folder in this working directory. */
  folderNamed(given: string | undefined): string {
    if (!given) return "";
    const problem = (reason: string) => new Error(`Its \`cwd\`, ${JSON.stringify(given)}, ${reason}.`);
    if (given.includes("\0")) throw problem("holds a NUL");
    const path = realPath(this.inTree(realPath(resolve(this.real, given))));
    if (!isWithin(this.real, path)) throw problem("is outside the working directory");
    if (!statOf(path)?.isDirectory()) throw problem("is not a folder");
    return relative(this.real, path);
  }

  /** In a worktree, a path in the project stands for the same path in the worktree. */
  inTree(path: string): string {
    const { worktree } = this;
    const isProjects = worktree && isWithin(worktree.project, path) && !isWithin(dirname(worktree.root), path);
    return isProjects ? join(worktree.root, relative(worktree.project, path)) : path;
  }

  /** When a file last changed. A linked file's change time says only that a sibling was made or removed. */
  changedAt(stats: Stats | undefined): number {
    const { isLinked, unlinkedAt = 0 } = this.worktree ?? {};
    return !stats || (isLinked && !stats.isDirectory() && stats.nlink > 1) || stats.ctimeMs <= unlinkedAt
      ? 0
      : stats.ctimeMs;
  }

  /** The top folder of the tree. */
  async root(): Promise<string> {
    return this.worktree?.root ?? (await this.repository())?.root ?? this.real;
  }

  /** Waits until nothing else changes the tree, in this run or another. A worktree belongs to one run. */
  async lock(signal?: AbortSignal, onWait?: () => void): Promise<ProjectLock> {
    const endTurn = await this.#turn.acquire(signal);
    try {
      const lock = this.worktree ? undefined : await lockProject(await this.root(), signal, onWait);
      const activity = this.enterActivity();
      const release = () => {
        activity.leave();
        lock?.release();
        endTurn();
      };
      return { release, env: lock?.env ?? {} };
    } catch (error) {
      endTurn();
      throw error;
    }
  }

  async whileLocked<T>(task: () => Promise<T>, signal?: AbortSignal, onWait?: () => void): Promise<T> {
    const { release } = await this.lock(signal, onWait);
    return task().finally(release);
  }

  /** Counts something that may change the tree. `isAlone` says whether nothing else has overlapped with it so far. */
  enterActivity(): { isAlone(): boolean; leave(): void } {
    const activity = this.#activity;
    const [beganAlone, number] = [activity.now++ === 0, ++activity.ever];
    return { isAlone: () => beganAlone && activity.ever === number, leave: () => void activity.now-- };
  }

  async list(paths: Bytes[]): Promise<Listing> {
    this.#listing = await Listing.of(await this.root(), paths, this.#listing);
    return this.#listing;
  }

  ignoredFolders(): Promise<string[]> {
    this.#ignoredFolders ??= this.repository().then((repository) =>
      repository
        ? ignoredEntries(repository.root).then((paths) => paths.filter((path) => statOf(path)?.isDirectory()))
        : [],
    );
    return this.#ignoredFolders;
  }

  /** Call after anything that may have made a folder. */
  forgetIgnoredFolders(): void {
    this.#ignoredFolders = undefined;
  }

  /** The sibling that wrote this file first, in a fan-out where that makes it the owner. */
  otherOwner(shares: Share[], name: string): string | undefined {
    const owners = shares.map(({ group, owner }) => [owner, this.#owners.get(group)?.get(this.#key(name))?.owner]);
    return owners.find(([own, owner]) => owner !== undefined && owner !== own)?.[1];
  }

  ownedByOthers(shares: Share[]): string[] {
    return shares.flatMap(({ group, owner }) =>
      [...(this.#owners.get(group)?.values() ?? [])].flatMap((file) => (file.owner === owner ? [] : file.name)),
    );
  }

  /** Makes the job the owner of those of the files that have none. */
  claim(shares: Share[], names: string[]): void {
    for (const { group, owner } of shares.filter(({ rule }) => rule === "first-writer")) {
      const owners = this.#owners.get(group) ?? new Map();
      this.#owners.set(group, owners);
      for (const name of names) if (!owners.has(this.#key(name))) owners.set(this.#key(name), { name, owner });
    }
  }

  #key(name: string): string {
    return this.ignoresCase ? foldCase(name) : name;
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
}
