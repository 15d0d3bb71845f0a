import type { Json } from "../../ir/common/json.ts";
import type { Plan } from "../../ir/plan/plan.ts";
import type { CommandJob, Evidence, Outcome, Placement, Share, Tree } from "./job.ts";

/** Everything that a run does to the project's files. It keeps what must survive a crash in the run's folder. */
export interface Workspace {
  /** Throws a `Refusal` if the plan needs a sandbox or a repository that is not there. */
  check(plan: Plan): Promise<void>;
  /** The state of the project's files, for `changedSince`. Undefined outside git. */
  fingerprint(): Promise<Json | undefined>;
  /** The files whose content differs now, relative to the working directory, but for those in `except`. */
  changedSince(fingerprint: Json, except: Exceptions): Promise<string[]>;
  /** Names the files that this process's output is redirected to. They are often in the project, and nobody's edit. */
  outputFiles(): string[];
  /**
   * Makes the job's worktrees if need be, waits for running siblings whose declared sets overlap its own by
   * real path, and gives its fence. `onWrite` is called before each file's first change through the fence.
   */
  enter(job: Placement, control: { signal: AbortSignal; onWrite(path: string): void }): Promise<Fence>;
  /** Gives an earlier process's job its first-writer claims back. */
  restore(job: Pick<Placement, "trees" | "shares">, changed: string[]): void;
  /** Never rejects. When the signal aborts, the process group is ended and the outcome is `interrupted`. */
  runCommand(job: CommandJob, fence: Fence, signal: AbortSignal): Promise<Outcome>;
  /**
   * Saves the last tree's changes as a patch and frees its folder. Entering it again gives the snapshot with
   * that patch or, once it was applied, a new snapshot. Returns the patch's path, unless nothing changed.
   */
  seal(trees: Tree[]): Promise<string | undefined>;
  /**
   * Seals the last tree and applies its patch to the one around it, at most once, across crashes too. Asked again, it
   * answers the same. `shares` are those of a call that the tree is inside, and the patch is a write like any other there.
   */
  deliver(trees: Tree[], onIntent: (paths: string[]) => void, shares?: Share[]): Promise<Delivery>;
  /** The next job in this tree starts from a new snapshot. Its old patch stays on disk. */
  reset(tree: string): Promise<void>;
  /** Saves and removes every worktree, stale ones too, so that a resume can enter them again at the same path. */
  close(): Promise<void>;
}

export interface Exceptions {
  /** Files and folders. */
  paths: string[];
  /** As `outputFiles` gave them. */
  outputs: string[];
}

export type Delivery =
  { status: "applied"; changed: string[] } | { status: "conflict"; message: string; patch: string };

/** Holds one job to its write set. */
export interface Fence {
  /** Where the job works. */
  cwd: string;
  /** Throws, with a reason for the model, unless the job may write this absolute path. Records the change or the refusal. */
  beforeWrite(path: string): Promise<void>;
  /** Aborts, with the message as its reason, when the job tried to write a file that a sibling owns. */
  conflict: AbortSignal;
  /**
   * Runs a program for the job, in the sandbox if its set is limited, and records what it changed. Aborting ends
   * the whole process group. Rejects if it cannot start.
   */
  exec(argv: string[], options: ExecOptions): Promise<{ exitCode: number }>;
  /** Ends the job's hold and says what it did. */
  leave(): Promise<Pick<Evidence, "changed" | "refused">>;
}

export interface ExecOptions {
  signal?: AbortSignal;
  env?: NodeJS.ProcessEnv;
  onOutput(stream: "stdout" | "stderr", data: Buffer): void;
}
