// The journal entries that the workspace writes. They are all that it remembers from one process to the next.
import type { Json } from "../../ir/common/json.ts";
import type { Delivered } from "./job.ts";

export interface WorkspaceLog {
  /** What earlier processes appended, in order. */
  entries: readonly WorkspaceEntry[];
  /** Writes the entry before it returns, and syncs it to disk if it is `durable`. Throws if it cannot. */
  append(entry: WorkspaceEntry, durable: boolean): void;
}

/** Git's mode and object id for a file's bytes, such as `100644 e69de29…`. Null where there is no file. */
export type Version = string | null;

/** The version of a file that was changed without Ultra reading the result. */
export const UNKNOWN_VERSION = "unknown";

export type WorkspaceEntry = { type: "workspace" } & WorkspaceEvent;

/** Paths are relative to the working directory of the project or of the worktree, unless a comment says otherwise. */
export type WorkspaceEvent =
  /** The project's files when a process began or ended. Outside git there is no fingerprint. */
  | { event: "files"; fingerprint?: Json }
  /** An attempt that may write began at this time. */
  | { event: "entered"; attempt: number; at: number }
  /** An agent saw this version of a file. */
  | { event: "read"; attempt: number; path: string; version: Version }
  /** An agent's changes to these files were refused, because someone else had changed them. */
  | { event: "stale"; attempt: number; paths: string[] }
  /** A program is about to start that can change things without a commit. */
  | { event: "unconfined"; attempt: number; tree?: string; receipt?: Json }
  /** That program has ended, and `changed` entries say what it did, unless that is `unknown`. It has the receipt if files changed. */
  | { event: "observed"; attempt: number; unknown?: true; receipt?: Json }
  /** A commit is about to put temporary files in these folders, which are bytes relative to `root`. */
  | { event: "staging"; commit: string; tree?: string; root: string; folders: string[] }
  | ({ event: "intent" } & Intent)
  /**
   * These files have changed, and `.git` stands for a moved HEAD or ref. It ends the commit, if it names one.
   * `partial`: the commit was undone but for these files, which someone else had edited again.
   */
  | {
      event: "changed";
      attempt?: number;
      tree?: string;
      files: Record<string, Version>;
      commit?: string;
      partial?: true;
    }
  /** The commit has ended, and changed nothing. */
  | { event: "undone"; commit: string }
  /** The commit's temporary files could not be deleted. */
  | { event: "leftovers"; commit: string; root: string; folders: string[] }
  | { event: "worktree"; id: string; state: TreeState }
  | { event: "snapshot"; key: string; snapshot: Snapshot }
  /** The worktree files of a run of journal format 1 have been copied into the journal. */
  | { event: "imported" };

/** Who makes a commit. */
export interface Author {
  attempt?: number;
  /** The worktree whose changes it delivers. */
  delivers?: string;
  /** Kept with the commit, so that work whose changes were made is not done again after a crash. */
  receipt?: Json;
}

/** All that is needed to finish or undo a commit whose files are staged. Paths are bytes relative to `root`. */
export interface Intent extends Author {
  commit: string;
  /** The worktree that is changed. Absent for the project. */
  tree?: string;
  root: string;
  cwd: string;
  steps: CommitStep[];
  /** The folders to make, outermost first. */
  newFolders: Folder[];
  /** The folders to remove if they become empty, innermost first. */
  oldFolders: Folder[];
}

export interface CommitStep {
  path: string;
  from: Version;
  to: Version;
  /** The folder that holds its staged file and its backup. */
  folder: string;
  /** Made like any other, but not reported as a change. */
  unlisted?: true;
  /** The writer changed part of a version that its agent had not seen, so the agent does not know the new one either. */
  unread?: true;
}

export type Folder = { path: string; mode?: number };

export interface Snapshot {
  /** The git tree of the files, byte for byte. */
  tree: string;
  /** HEAD with the uncommitted work, so that `git diff` in a worktree shows the item's changes and not the user's. */
  commit: string;
  /** The commit has that very tree: there are no submodules, and no file was converted. */
  exact?: true;
  inner?: Lender[];
}

/** A submodule or other inner repository: its folder in the tree, its `.git` folder, and its own snapshot's commit. */
export type Lender = { path: string; common: string; commit: string };

export interface TreeState {
  /** How often it has started anew. */
  generation: number;
  /** The generations of the worktrees around it when it started. */
  lineage?: string;
  base?: Snapshot;
  /** Its folder is complete, and holds changes that are saved nowhere else. */
  open?: boolean;
  /** The git tree of its files when it was last opened or sealed. */
  result?: string;
  /** The tree that it was made from, and when. */
  source?: string;
  openedAt?: number;
  /** Its unchanged files are hard links, shared with its siblings. */
  linked?: true;
  /** The ignored files and folders that it was given, and the original of each that is borrowed instead of copied. */
  ignored?: string[];
  borrowed?: Record<string, string>;
  /** Its HEAD when it was last sealed. */
  head?: string;
  /** The commit for its branch. */
  branchCommit?: string;
  /** In a resolver's worktree, the files that clashed, each with how many of its own lines look like conflict markers. */
  marked?: Record<string, number>;
  /** Those of them that still had markers when it was sealed. */
  unresolved?: string[];
  /** An earlier delivery left some of its changes in place: those to these files, if that is known. */
  partlyDelivered?: true;
  deliveredFiles?: string[];
  delivery?: Delivery;
}

export type Delivery = Extract<Delivered, { status: "applied" | "conflict" }>;
