// What a job needs to know about the worktree that it works in.

export interface Worktree {
  id: string;
  /** Its top folder, and the real path of the working tree that it stands for. */
  root: string;
  project: string;
  /** Whether its programs see it at the project's own path. */
  isMounted: boolean;
  /** Whether its unchanged files are hard links that its siblings share, so that none may be written in place. */
  readonly isLinked: boolean;
  /** When it last stopped being linked, which gave every file a new change time. */
  readonly unlinkedAt: number;
  /** The large ignored files and folders that are not copied, relative to `root`. An empty one stands in for each. */
  readonly borrowed: string[];
  /** Gives it copies of its own in place of the shared files. Call while it is locked. */
  unlink(): Promise<void>;
  /** Replaces these borrowed entries with copies. */
  copyIn(entries: string[]): Promise<void>;
  /** Where a tool can read the file at this real path, which differs below a borrowed folder. */
  readableAt(path: string): string;
  /** Makes it ready for one program. Undefined if that must run in `root` itself. */
  prepare(): Promise<WorktreeMounts | undefined>;
}

/** What goes on top once the worktree is mounted at the project's path. */
export interface WorktreeMounts {
  root: string;
  project: string;
  /** For each borrowed folder, where it goes, its source, and a folder that holds the overlay's `upper` and `work`. */
  overlays: { at: string; lower: string; home: string }[];
  files: { at: string; source: string }[];
  /** A folder of links to the repositories that it borrows from, which the mount would otherwise hide. */
  lenders: { folder: string; links: { at: string; source: string }[] };
}
