// Holds one job to its write set. It is the job's only way to write files and to run programs.

import { join, relative } from "node:path";
import type { Json } from "../../../ir/common/json.ts";
import { abridged } from "../../../ir/common/suggest.ts";
import type { Outcome, Problem } from "../../contracts/job.ts";
import type { ExecOptions, Fence, JobControl, PlacedAttempt, WriteOptions } from "../../contracts/workspace.ts";
import { PARTLY_MADE } from "../commit/transaction.ts";
import { contentId } from "../system/files.ts";
import { isWithin, realPath, statOf } from "../system/paths.ts";
import { asPause } from "../system/pause.ts";
import { type Release, Semaphore } from "../system/semaphore.ts";
import type { WorkDir } from "../tree/work-dir.ts";
import { JobPrograms } from "./programs.ts";
import { writeGuarded } from "./write-file.ts";
import { JobWriter, type RunContext } from "./writer.ts";

/** Each is a whole copy of the project. Any more come back from their patches. */
const MAX_RESUMABLE = 32;

export class JobFence implements Fence {
  readonly cwd: string;
  readonly folder: string;
  readonly #job: PlacedAttempt;
  readonly #workDir: WorkDir;
  readonly #run: RunContext;
  readonly #control: JobControl;
  // Made on first use, because most jobs only read.
  #active: { writer: JobWriter; queue: Semaphore; tasks: Set<Promise<unknown>>; ending: AbortController } | undefined;
  #programs: JobPrograms | undefined;
  #conflict: AbortController | undefined;
  #pause: string | undefined;
  #release: Release | undefined;
  #left = false;

  constructor(job: PlacedAttempt, workDir: WorkDir, run: RunContext, control: JobControl) {
    this.folder = workDir.folderNamed(job.cwd);
    this.cwd = this.folder ? join(workDir.cwd, this.folder) : workDir.cwd;
    this.#job = job;
    this.#workDir = workDir;
    this.#run = run;
    this.#control = control;
  }

  get apparentCwd(): string | undefined {
    const { worktree } = this.#workDir;
    return worktree?.isMounted ? join(worktree.project, relative(worktree.root, this.cwd)) : undefined;
  }

  inTree(path: string): string {
    return this.#workDir.inTree(path);
  }

  async locate(given: string, purpose: "read" | "write"): Promise<string> {
    const { worktree } = this.#workDir;
    if (!worktree) return given;
    // Once for a path that begins in the project, and again for a link that leads there.
    const path = realPath(this.#workDir.inTree(realPath(this.#workDir.inTree(given))));
    if (purpose === "read") return worktree.readableAt(path);
    const borrowed = worktree.borrowed.filter((entry) => isWithin(join(worktree.root, entry), path));
    if (borrowed.length > 0 && !this.#use().writer.scope.refusal(path))
      await this.#perform(() => worktree.copyIn(borrowed));
    return borrowed.length > 0 ? realPath(path) : path;
  }

  get conflict(): AbortSignal {
    this.#conflict ??= new AbortController();
    return this.#conflict.signal;
  }

  get receipts(): readonly Json[] {
    return this.#mayWrite ? this.#use().writer.attempt.receipts : [];
  }

  get isPartlyCommitted(): boolean {
    return this.#mayWrite && this.#use().writer.attempt.partial;
  }

  get #mayWrite(): boolean {
    return this.#job.writes.kind !== "nothing";
  }

  /** Waits for the running siblings whose declared sets overlap this job's. */
  async admit(): Promise<void> {
    const { worktree, real } = this.#workDir;
    const { onlyCommits, signal } = this.#control;
    if (worktree?.isLinked && !onlyCommits) await this.#workDir.whileLocked(() => worktree.unlink(), signal);
    if (!this.#mayWrite) return;
    const { scope, attempt } = this.#use().writer;
    // What a program writes in a borrowed folder stays there, so one that the write set names must be a real copy.
    const isNamed = (entry: string) =>
      scope.patterns.some(({ base }) => isWithin(join(worktree?.root ?? "", entry), join(real, base)));
    await worktree?.copyIn(worktree.borrowed.filter(isNamed));
    if (this.#job.writes.kind === "paths")
      this.#release = await this.#workDir.hold(scope.patterns, this.#control.signal);
    try {
      // Rounded up, so that a change made just before does not seem to come after.
      if (attempt.enteredAt === undefined)
        this.#run.state.add({ event: "entered", attempt: this.#job.attempt, at: Date.now() + 1 });
    } catch (error) {
      this.#release?.();
      throw error;
    }
  }

  async noteRead(given: string): Promise<void> {
    if (!this.#mayWrite) return;
    const programs = this.#programs;
    if (programs?.hasBackground) await this.#perform(() => programs.collect());
    const note = async (writer: JobWriter) => {
      const path = realPath(given);
      if (!writer.scope.refusal(path) && statOf(path)?.isFile() !== false)
        writer.noteSeen(writer.nameOf(path), await contentId(path));
    };
    await this.#perform(note, { inTurn: false });
  }

  noteUnguardedTools(): void {
    if (!this.#mayWrite) return;
    this.#run.state.add({ event: "unconfined", attempt: this.#job.attempt });
    this.#run.state.add({ event: "observed", attempt: this.#job.attempt, unknown: true }, true);
  }

  async write(given: string, content: string, options: WriteOptions = {}): Promise<void> {
    const path = this.#workDir.worktree ? await this.locate(given, "write") : given;
    return this.#perform(async (writer) => {
      await this.#programs?.collect();
      await writeGuarded(writer, path, content, options);
    });
  }

  exec(argv: string[], options: ExecOptions): Promise<{ exitCode: number }> {
    const start = async (writer: JobWriter) => {
      const { queue, ending } = this.#use();
      this.#programs ??= new JobPrograms(writer, queue);
      const signal = AbortSignal.any([ending.signal, ...(options.signal ? [options.signal] : [])]);
      return { exitCode: await this.#programs.run(argv, { ...options, signal }) };
    };
    return this.#perform(start, { inTurn: this.#mayWrite });
  }

  async leave(outcome: Outcome): Promise<Outcome> {
    this.#left = true;
    if (outcome.status === "dropped" && ["auth", "transport"].includes(outcome.problem.code)) {
      const { resumable } = this.#run;
      for (const { id } of this.#job.trees) if (resumable.size < MAX_RESUMABLE) resumable.add(id);
    }
    if (!this.#active) return outcome;
    const { writer, queue, tasks, ending } = this.#active;
    try {
      if (tasks.size > 0) ending.abort();
      await Promise.allSettled(tasks);
      await queue.run(() => this.#programs?.close());
    } catch (error) {
      this.#pause ??= asPause(error)?.message;
      if (!writer.signal.aborted) writer.drop("session", `Its changes could not be made: ${(error as Error).message}`);
    } finally {
      this.#release?.();
    }
    const { changed, changesUnknown, unobserved } = writer.attempt;
    return {
      ...this.#overrule(outcome, writer),
      ...writer.evidence,
      ...(changed.size > 0 && { changed: [...changed].sort() }),
      ...((changesUnknown || unobserved) && { changesUnknown: true }),
    };
  }

  /** Work whose changes did not arrive is no success, whatever the agent or the exit code says. */
  #overrule(outcome: Outcome, writer: JobWriter): Outcome {
    const { result, problem, pause, ...evidence } = outcome as Outcome & {
      result?: Json;
      problem?: Problem;
      pause?: string;
    };
    if (this.#pause) return { ...evidence, status: "interrupted", pause: this.#pause };
    if (writer.problem && (outcome.status !== "interrupted" || !writer.signal.aborted))
      return { ...evidence, status: "dropped", problem: { ...problem, ...writer.problem } };
    const { stale, partial } = writer.attempt;
    if (partial && outcome.status === "completed")
      return { ...evidence, status: "dropped", problem: { code: "conflict", message: PARTLY_MADE, retryable: false } };
    if (outcome.status !== "completed" || stale.size === 0) return outcome;
    const message = `Its changes to ${abridged([...stale], 10).join(", ")} were not made, because someone else had changed the same. It was told so, and ended without looking again.`;
    return { ...evidence, status: "dropped", problem: { code: "conflict", message, retryable: true } };
  }

  /** A job's changes happen one at a time, so that two tool calls of one turn cannot undo each other. */
  async #perform<T>(task: (writer: JobWriter) => Promise<T>, { inTurn = true } = {}): Promise<T> {
    const { writer, queue, tasks } = this.#use();
    const attempt = () => {
      if (this.#left || this.#conflict?.signal.aborted) throw new Error("This step has ended.");
      return task(writer);
    };
    const running = inTurn ? queue.run(attempt) : attempt();
    tasks.add(running);
    try {
      return await running;
    } catch (error) {
      this.#pause ??= asPause(error)?.message;
      if (this.#pause) this.#stop(this.#pause);
      throw error;
    } finally {
      tasks.delete(running);
    }
  }

  #stop(reason: string): void {
    this.#conflict ??= new AbortController();
    this.#conflict.abort(reason);
  }

  #use() {
    if (this.#active) return this.#active;
    const ending = new AbortController();
    const control = { ...this.#control, signal: AbortSignal.any([this.#control.signal, ending.signal]) };
    const writer = new JobWriter(this.#job, this.#workDir, this.#run, control, (message) => this.#stop(message));
    this.#active = { writer, queue: new Semaphore(), tasks: new Set(), ending };
    return this.#active;
  }
}
