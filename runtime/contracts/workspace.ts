import type { Json } from "../../ir/common/json.ts";
import type { Plan } from "../../ir/plan/plan.ts";
import type { CommandJob, Delivered, Outcome, Placement, Share, Tree } from "./job.ts";
import type { Delivery, WorkspaceLog } from "./workspace-log.ts";

export interface WorkspaceOptions {
  cwd: string;
  /** The run's private folder. */
  dir: string;
  sandbox: boolean;
  /** Not used before the first job, delivery or `recover`. */
  log: WorkspaceLog;
  /** How many commands and children's shells may run at once. */
  maxPrograms?: number;
}

/** A job as one of the run's attempts, under whose number its reads and changes are journalled. */
export type PlacedAttempt = Placement & { attempt: number; cwd?: string };

/** Everything that a run does to the project's files. */
export interface Workspace {
  /** Throws a `Refusal` if the plan needs a sandbox or a repository that is not there. */
  check(plan: Plan): Promise<void>;
  /** The state of the project's files, for a `files` entry. Undefined outside git. */
  fingerprint(): Promise<Json | undefined>;
  /**
   * Clears up after the run's earlier processes: ends their programs, finishes or undoes a half-made commit, and removes
   * their temporary folders. Call it under the run's lock, before anything else.
   */
  recover(): Promise<void>;
  /** The files, but for those in `except`, that are not as the run left them. Relative to the working directory. */
  changedByOthers(except: Exceptions): Promise<string[]>;
  /** Names the files that this process's output is redirected to. They are often in the project, and nobody's edit. */
  outputFiles(): string[];
  /** Makes the job's worktrees if need be, waits for running siblings whose declared sets overlap its own, and gives its fence. */
  enter(job: PlacedAttempt, control: JobControl): Promise<Fence>;
  /** Gives an earlier process's job its first-writer claims back. */
  restore(job: Pick<Placement, "trees" | "shares">, changed: string[]): void;
  /** Never rejects. When the signal aborts, the process group is ended and the outcome is `interrupted`. */
  runCommand(job: CommandJob, fence: Fence, control: CommandControl): Promise<Outcome>;
  /**
   * Saves the last tree's changes as a patch and frees its folder. Entering it again gives the snapshot with
   * that patch or, once it was applied, a new snapshot. Returns the patch's path, unless nothing changed.
   */
  seal(trees: Tree[]): Promise<string | undefined>;
  /**
   * Seals the last tree and commits its changes to the one around it, at most once, across crashes too. Asked again, it
   * answers the same. `shares` are those of a call that the tree is inside. Rejects, with nothing changed, on a full
   * disk or if the signal aborts while it waits for the lock.
   */
  deliver(trees: Tree[], shares?: Share[], signal?: AbortSignal): Promise<Delivery>;
  /**
   * Seals the last tree and applies nothing. With `branch`, its changes also go on a branch of that name or, if that is
   * taken, of a similar one. Asked again, it answers the same. A worktree that someone deleted gives a conflict.
   */
  hold(trees: Tree[], branch?: string): Promise<Delivered>;
  /** The next job in this tree starts from a new snapshot. Its old patch stays on disk. */
  reset(tree: string): Promise<void>;
  /** Ends every process of the run. Saves and removes the worktrees, unless a resume is to find them as they are. */
  close(options: { keepWorktrees: boolean }): Promise<void>;
}

export interface CommandControl {
  signal: AbortSignal;
  onOutput?(data: Buffer): void;
}

export interface JobControl {
  signal: AbortSignal;
  /**
   * The job writes only through the fence, and is not sure to start an unconfined program. Its worktree may then share
   * files with others until one does start.
   */
  onlyCommits?: boolean;
  /** Called when the job starts, and stops, waiting for another run to release the project. */
  onWait?(isWaiting: boolean): void;
}

export interface Exceptions {
  /** Files and folders. */
  paths: string[];
  /** As `outputFiles` gave them. */
  outputs: string[];
}

/** Holds one job to its write set. */
export interface Fence {
  /** Where the job works. */
  cwd: string;
  /** That folder relative to the working directory of its tree, or "". */
  folder: string;
  /** In a worktree that its programs see at the project's path: `cwd` as they see it. */
  apparentCwd: string | undefined;
  /** In a worktree, an absolute path in the project stands for the same path in the worktree. */
  inTree(path: string): string;
  /** Where a tool finds the file at this absolute path, after that, and after links and borrowed folders. */
  locate(path: string, purpose: "read" | "write"): Promise<string>;
  /** Aborts, with the message as its reason, when the job must stop: a sibling owns its file, or the disk is full. */
  conflict: AbortSignal;
  /** The receipts of the attempt's writes and programs that changed files, in earlier processes too. */
  readonly receipts: readonly Json[];
  /** A crash cut one of the attempt's commits short, and it could be neither finished nor wholly undone. */
  readonly isPartlyCommitted: boolean;
  /** Call before an agent reads the file at this absolute path. A later write is compared with this version. */
  noteRead(path: string): Promise<void>;
  /** Call if the agent has a tool that can change files without the fence. */
  noteUnguardedTools(): void;
  /** Replaces the file at this absolute path, or throws with a reason for the model. */
  write(path: string, content: string, options?: WriteOptions): Promise<void>;
  /** Runs a program for the job and records what it changed. Aborting ends it. Rejects if it cannot start. */
  exec(argv: string[], options: ExecOptions): Promise<{ exitCode: number }>;
  /** Ends the job's programs, and adds what it changed to its outcome. Work whose changes were lost does not stay completed. */
  leave(outcome: Outcome): Promise<Outcome>;
}

export interface WriteOptions {
  /** For an edit, the content that was edited. */
  basedOn?: Buffer;
  /** Journalled with the commit. */
  receipt?: Json;
}

export interface ExecOptions {
  signal?: AbortSignal;
  env?: NodeJS.ProcessEnv;
  stdin?: string;
  /** It is the whole job, and not an agent's shell: nobody reacts to a refused change, and it leaves nothing running. */
  isCommand?: boolean;
  /** Journalled with its changes, if it makes any. For an unconfined shell it is asked for before the start. */
  receipt?(exitCode?: number): Json;
  /** Called when it starts, which may be long after it was asked for. */
  onStart?(): void;
  /** Called when it has ended, before its changes are committed. */
  onExit?(): void;
  onOutput(stream: "stdout" | "stderr", data: Buffer): void;
}
