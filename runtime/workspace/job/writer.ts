// One job as a writer of its tree: what it may write, its turn at the lock, its commits, and why it had to stop.
import { join, relative } from "node:path";
import type { Evidence, Problem } from "../../contracts/job.ts";
import type { JobControl, PlacedAttempt } from "../../contracts/workspace.ts";
import type { Author, Version } from "../../contracts/workspace-log.ts";
import { type CommitContext, commit } from "../commit/commit.ts";
import type { ChangeSet, Conflict } from "../commit/plan.ts";
import type { AttemptState } from "../commit/state.ts";
import type { Sandbox } from "../sandbox/confinement.ts";
import { nameIn } from "../system/files.ts";
import { statOf } from "../system/paths.ts";
import type { ProjectLock } from "../system/project-lock.ts";
import type { Semaphore } from "../system/semaphore.ts";
import type { Watchdog } from "../system/watchdog.ts";
import type { WorkDir } from "../tree/work-dir.ts";
import { WriteScope } from "../tree/write-scope.ts";

/** What all of a run's jobs share. */
export interface RunContext extends CommitContext {
  /** The project's own working directory, also for a job in a worktree. */
  project: WorkDir;
  /** The real path of the run's folder. */
  runFolder: string;
  watchdog: Watchdog;
  /** The worktrees of agents that their provider dropped. If the run pauses, they go on there. */
  resumable: Set<string>;
  /** Limits the programs that run at once. */
  programs: Semaphore;
  /** Absent when the sandbox is off. */
  findSandbox?(withOverlays: boolean): Promise<Sandbox>;
}

/** A build can be refused thousands of files, and each name that is listed goes into the journal. */
const MAX_LISTED = 100;

export class JobWriter {
  readonly job: PlacedAttempt;
  readonly workDir: WorkDir;
  readonly run: RunContext;
  readonly scope: WriteScope;
  readonly signal: AbortSignal;
  /** Where its programs start. */
  readonly cwd: string;
  /** Why the item must be dropped, whatever its result. */
  problem: Problem | undefined;
  /** Held from one change to the next while the job has an unconfined program running. */
  heldLock: ProjectLock | undefined;
  readonly #control: JobControl;
  readonly #onDrop: (message: string) => void;
  readonly #refused = new Map<string, string>();
  readonly #discarded = new Set<string>();

  constructor(
    job: PlacedAttempt,
    workDir: WorkDir,
    run: RunContext,
    control: JobControl,
    onDrop: (message: string) => void,
  ) {
    this.job = job;
    this.workDir = workDir;
    this.run = run;
    this.scope = new WriteScope(job.writes, workDir, () => run.runFolder);
    this.signal = control.signal;
    this.cwd = join(workDir.cwd, workDir.folderNamed(job.cwd));
    this.#control = control;
    this.#onDrop = onDrop;
  }

  get attempt(): AttemptState {
    return this.run.state.attempt(this.job.attempt);
  }

  get evidence(): Pick<Evidence, "refused" | "discarded"> {
    return {
      ...(this.#refused.size > 0 && { refused: [...this.#refused].map(([path, reason]) => ({ path, reason })) }),
      ...(this.#discarded.size > 0 && { discarded: [...this.#discarded].sort() }),
    };
  }

  /** The name of a real path in the working directory. */
  nameOf(path: string): string {
    return relative(this.workDir.real, path) || ".";
  }

  /** Records that a change was not made, and returns the sentence that says why. */
  refuse(name: string, reason: string): string {
    if (this.#refused.size < MAX_LISTED) this.#refused.set(name, `${name} ${reason}`);
    return `${name} ${reason}`;
  }

  discard(name: string): void {
    if (this.#discarded.size < MAX_LISTED) this.#discarded.add(name);
  }

  drop(code: "conflict" | "session", message: string): void {
    this.problem ??= { code, message, retryable: code === "conflict" };
    this.#onDrop(message);
  }

  /** Drops the item if a sibling owns one of the files, and then returns why. */
  checkOwnership(names: string[], ending = ""): string | undefined {
    for (const name of names) {
      const owner = this.workDir.otherOwner(this.job.shares, name);
      if (owner === undefined) continue;
      const message = this.refuse(name, `belongs to ${owner}, which wrote it first${ending}`);
      this.drop("conflict", message);
      return message;
    }
    return undefined;
  }

  /** Whether the agent has seen this version of a file, or the file is as it was when the job began. */
  knows(path: string, version: Version): boolean {
    const { seen, enteredAt = 0 } = this.attempt;
    const name = this.nameOf(path);
    return seen.has(name)
      ? seen.get(name) === version
      : version === null || this.workDir.changedAt(statOf(path)) <= enteredAt;
  }

  noteSeen(path: string, version: Version): void {
    const { seen, stale } = this.attempt;
    if (seen.get(path) !== version || stale.has(path))
      this.run.state.add({ event: "read", attempt: this.job.attempt, path, version });
  }

  noteStale(paths: string[]): void {
    this.run.state.add({ event: "stale", attempt: this.job.attempt, paths: paths.slice(0, MAX_LISTED) });
  }

  lock(signal = this.signal): Promise<ProjectLock> {
    let hasWaited = false;
    const onWait = () => {
      if (!hasWaited) this.#control.onWait?.(true);
      hasWaited = true;
    };
    return this.workDir.lock(signal, onWait).finally(() => hasWaited && this.#control.onWait?.(false));
  }

  async whileLocked<T>(task: () => Promise<T>): Promise<T> {
    const lock = this.heldLock ? undefined : await this.lock();
    return task().finally(lock?.release);
  }

  /** Call while locked, after `checkOwnership`. */
  async commit(changes: ChangeSet, receipt: Author["receipt"]): Promise<Conflict[]> {
    const { workDir, job } = this;
    const into = { tree: workDir.worktree?.id, cwd: workDir.real };
    const conflicts = await commit(this.run, changes, into, { attempt: job.attempt, receipt });
    if (conflicts.length === 0) workDir.claim(job.shares, this.namesIn(changes));
    if (changes.newFolders?.length) workDir.forgetIgnoredFolders();
    return conflicts;
  }

  namesIn({ root, files }: ChangeSet): string[] {
    return files.flatMap(({ path, unlisted }) => (unlisted ? [] : nameIn({ root, cwd: this.workDir.real }, path)));
  }
}
