// Holds one job to its write set: checks each tool's write, runs its programs, and records what they changed.
import { basename, dirname, join, relative } from "node:path";
import type { Evidence, Placement } from "../contracts/job.ts";
import type { ExecOptions, Fence } from "../contracts/workspace.ts";
import type { Confinement, SandboxSession } from "./sandbox/confinement.ts";
import { install, toBytes } from "./system/files.ts";
import { withoutGitLocation } from "./system/git.ts";
import { isWithin, realPath, statOf } from "./system/paths.ts";
import { Processes, type SpawnOptions } from "./system/process.ts";
import { Queue } from "./system/queue.ts";
import type { ActiveJob, WorkDir } from "./tree/work-dir.ts";
import { WriteScope } from "./tree/write-scope.ts";

export interface FenceContext {
  workDir: WorkDir;
  /** The project's own working directory, also for a job in a worktree. */
  project: WorkDir;
  /** The real path of the run's folder. */
  runFolder(): string;
  /** Absent when the sandbox is off. */
  openSandbox?(): Promise<SandboxSession>;
  /** Called with each real path before its first change, or just after it if only git could detect the change. */
  onWrite(path: string): void;
}

/** A build that writes outside its set can be refused thousands of times, and each refusal is journalled. */
const MAX_REFUSED = 100;

export class JobFence implements Fence, ActiveJob {
  readonly cwd: string;
  readonly changed = new Set<string>();
  readonly #job: Placement;
  readonly #context: FenceContext;
  readonly #refused = new Map<string, string>();
  // Made on first use, because most jobs only read.
  #scope: WriteScope | undefined;
  #conflict: AbortController | undefined;
  #running: { processes: Processes; queue: Queue; execs: Set<Promise<unknown>> } | undefined;
  #sandbox: Promise<SandboxSession> | undefined;
  #release: (() => void) | undefined;
  #left = false;

  constructor(job: Placement, context: FenceContext) {
    this.cwd = context.workDir.cwd;
    this.#job = job;
    this.#context = context;
  }

  get scope(): WriteScope {
    this.#scope ??= new WriteScope(this.#job.writes, this.#context.workDir, this.#context.runFolder);
    return this.#scope;
  }

  get conflict(): AbortSignal {
    this.#conflict ??= new AbortController();
    return this.#conflict.signal;
  }

  async admit(signal: AbortSignal): Promise<void> {
    const { workDir } = this.#context;
    if (this.#job.writes.kind === "paths") this.#release = await workDir.hold(this.scope.patterns, signal);
    workDir.addJob(this);
  }

  runsUnconfined(): boolean {
    return this.#job.writes.kind === "anything" && this.#running?.processes.active === true;
  }

  async beforeWrite(path: string): Promise<void> {
    const real = realPath(path);
    const refusal = this.#permit(real);
    if (refusal) throw new Error(`${refusal}.`);
    const stats = this.#job.writes.kind === "paths" ? statOf(real) : undefined;
    // A write in place would reach the file's other names, which are not in the set.
    if (stats?.isFile() && stats.nlink > 1) await install(real, dirname(real), toBytes(basename(real)));
  }

  async exec(argv: string[], options: ExecOptions): Promise<{ exitCode: number }> {
    if (this.#left) throw new Error("The step has ended");
    this.#running ??= { processes: new Processes(), queue: new Queue(), execs: new Set() };
    const { processes, queue, execs } = this.#running;
    const inherited = options.env ?? process.env;
    const env = { ...(this.#context.workDir.worktree ? withoutGitLocation(inherited) : inherited), PWD: this.cwd };
    const spawn = { ...options, cwd: this.cwd, env };
    const start = () => this.#start(argv, spawn, processes);
    // Each sandboxed program writes to a layer of its own, so two at once could undo each other.
    const exec = this.#job.writes.kind === "paths" ? queue.run(start) : start();
    execs.add(exec);
    return { exitCode: await exec.finally(() => execs.delete(exec)) };
  }

  async leave(): Promise<Pick<Evidence, "changed" | "refused">> {
    if (this.#running) {
      this.#running.processes.end();
      await Promise.allSettled(this.#running.execs);
      await this.#sandbox?.then((sandbox) => sandbox.close()).catch(() => {});
    }
    this.#left = true;
    this.#release?.();
    this.#context.workDir.removeJob(this);
    const evidence: Pick<Evidence, "changed" | "refused"> = {};
    if (this.changed.size > 0) evidence.changed = [...this.changed].map((path) => this.#name(path)).sort();
    if (this.#refused.size > 0) evidence.refused = [...this.#refused].map(([path, reason]) => ({ path, reason }));
    return evidence;
  }

  async #start(argv: string[], spawn: SpawnOptions, processes: Processes): Promise<number> {
    const { openSandbox } = this.#context;
    if (!openSandbox || this.#job.writes.kind === "anything")
      return this.#observeChanges(() => processes.run(argv, spawn));
    this.#sandbox ??= openSandbox();
    const [sandbox, confinement] = await Promise.all([this.#sandbox, this.#confinement()]);
    return sandbox.run(argv, spawn, processes, confinement);
  }

  async #confinement(): Promise<Confinement> {
    const { workDir, project, runFolder } = this.#context;
    const { writes } = this.#job;
    const repository = await project.repository();
    return {
      cwd: workDir.real,
      scope: this.scope,
      network: !(writes.kind === "nothing" && writes.declared),
      readable: [
        workDir.real,
        project.real,
        ...(workDir.worktree ? [runFolder()] : []),
        repository?.common ?? workDir.real,
      ],
      permit: (path) => this.#permit(path),
      refuse: (path, reason) => this.#refuse(path, reason),
      observeChanges: (run) => this.#observeChanges(run),
    };
  }

  async #observeChanges(run: () => Promise<number>): Promise<number> {
    const { workDir, runFolder } = this.#context;
    const { result, changed } = await workDir.observeChanges(this, run);
    for (const path of changed) {
      if (!workDir.worktree && isWithin(runFolder(), path)) continue;
      const otherOwner = this.#otherOwner(path);
      if (otherOwner)
        this.#abortAsConflict(`${this.#name(path)} ${otherOwner}, and a program of this step changed it too`);
      this.#record(path);
    }
    return result;
  }

  /** Records the change, or records and returns the refusal. Synchronous, so no sibling can claim the file after the check. */
  #permit(path: string): string | undefined {
    const reason = this.#ended() ?? this.scope.refusal(path);
    if (reason) return this.#refuse(path, reason);
    const otherOwner = this.#otherOwner(path);
    if (otherOwner) return this.#abortAsConflict(this.#refuse(path, otherOwner));
    this.#record(path);
    return undefined;
  }

  #ended(): string | undefined {
    return this.#left || this.#conflict?.signal.aborted ? "may not be written: this step has ended" : undefined;
  }

  #otherOwner(path: string): string | undefined {
    const { workDir } = this.#context;
    const share = workDir.claim(this.#job.shares, claimKeys(workDir, this.#name(path)));
    return share && `belongs to ${share.owner}, which wrote it first`;
  }

  #abortAsConflict(message: string): string {
    this.#conflict ??= new AbortController();
    this.#conflict.abort(message);
    return message;
  }

  #record(path: string): void {
    if (this.changed.has(path)) return;
    this.#context.onWrite(path);
    this.changed.add(path);
  }

  #refuse(path: string, reason: string): string {
    const name = this.#name(path);
    if (this.#refused.size < MAX_REFUSED) this.#refused.set(name, `${name} ${reason}`);
    return `${name} ${reason}`;
  }

  #name(path: string): string {
    return relative(this.#context.workDir.real, path) || ".";
  }
}

/** The keys under which a file is owned: its name and, if it has hard links, its inode. */
export function claimKeys(workDir: WorkDir, name: string): string[] {
  const stats = statOf(join(workDir.real, name));
  return stats?.isFile() && stats.nlink > 1 ? [name, `\0${stats.dev}:${stats.ino}`] : [name];
}
