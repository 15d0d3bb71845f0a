// Decides which of the changes in a program's private view reach the tree, and commits those.
import { dirname, join, relative } from "node:path";
import type { Json } from "../../../ir/common/json.ts";
import { abridged } from "../../../ir/common/suggest.ts";
import { covers, type WritePattern } from "../../../ir/writes/write-set.ts";
import type { ChangeSet, Conflict, FileChange } from "../commit/plan.ts";
import type { PrivateView, ViewChange } from "../sandbox/view.ts";
import { type Bytes, nameIn, toBytes, toText } from "../system/files.ts";
import { foldersAbove, statOf } from "../system/paths.ts";
import { ignoredAmong, isCache } from "../tree/ignored.ts";
import type { JobWriter } from "./writer.ts";

const LISTED = 20;

interface Sorted {
  changes: Required<ChangeSet>;
  /** Outside the write set. */
  refused: Conflict[];
  /** Changed by someone else while the program ran. */
  conflicts: Conflict[];
  touched: ViewChange[];
}

/**
 * A command's changes arrive whole, or its item is dropped. An agent can react, so its shell's permitted changes
 * arrive even if others are refused. Returns what to tell the agent, and the files that it must look at again.
 */
export async function commitView(
  writer: JobWriter,
  view: PrivateView,
  { isCommand, receipt }: { isCommand: boolean; receipt?: Json },
): Promise<{ notice: string; stale: string[] }> {
  const sorted = await sortChanges(writer, view);
  const { changes, refused } = sorted;
  const name = (path: Bytes) => nameIn({ root: view.root, cwd: writer.workDir.real }, path);
  const list = (problems: Conflict[]) =>
    abridged(
      problems.map(({ path, reason }) => writer.refuse(name(path), reason)),
      LISTED,
    );
  if (isCommand && refused.length > 0) {
    writer.drop("session", `None of its changes were made: ${list(refused).join("; ")}.`);
    return { notice: "", stale: [] };
  }
  if (refused.length > 0) keepRemovedFiles(sorted);
  const conflicts = await commitAll(writer, view, sorted, receipt);
  if (conflicts.length === 0) {
    view.noteCommitted(changes.files);
    const lines = list(refused).map((line) => `ultra: change refused: ${line}\n`);
    return { notice: lines.join(""), stale: [] };
  }
  const message = `None of its changes were made: ${list(conflicts).join("; ")}.`;
  if (isCommand) writer.drop("conflict", message);
  const notice = `ultra: ${message} Look at what is there now, then run the command again.\n`;
  return { notice, stale: conflicts.map(({ path }) => name(path)) };
}

async function commitAll(writer: JobWriter, view: PrivateView, sorted: Sorted, receipt?: Json): Promise<Conflict[]> {
  const { changes, conflicts, touched } = sorted;
  const { files, newFolders, oldFolders } = changes;
  if (files.length + newFolders.length + oldFolders.length + touched.length === 0) return conflicts;
  return writer.whileLocked(async () => {
    if (writer.checkOwnership(writer.namesIn(changes))) return conflicts;
    if (conflicts.length > 0) return conflicts;
    for (const change of touched) view.copyTimes(change);
    return files.length + newFolders.length + oldFolders.length > 0 ? writer.commit(changes, receipt) : [];
  });
}

/** A removal may be half of a move whose other half was refused. */
function keepRemovedFiles({ changes, refused }: Sorted): void {
  const reason = "was kept, because another of the program's changes was refused";
  const removed = changes.files.filter(({ to }) => to === null);
  const inTheWay = new Set(removed.flatMap(({ path }) => [path, ...foldersAbove(path)]));
  const kept = new Set(removed.map(({ path }) => path));
  const isBlocked = ({ path }: { path: Bytes }) => [path, ...foldersAbove(path)].some((each) => kept.has(each));
  const stays = (change: FileChange) => inTheWay.has(change.path) || isBlocked(change);
  const aboveRefused = new Set(refused.flatMap(({ path }) => foldersAbove(path)));
  for (const { path } of changes.files.filter(stays)) refused.push({ path, reason });
  changes.files = changes.files.filter((change) => !stays(change));
  changes.newFolders = changes.newFolders.filter((folder) => !isBlocked(folder) && !aboveRefused.has(folder.path));
  changes.oldFolders = [];
}

async function sortChanges(writer: JobWriter, view: PrivateView): Promise<Sorted> {
  const { root } = view;
  const { job } = writer;
  const realOf = (path: Bytes) => join(root, toText(path));
  const unlimited = job.writes.kind === "anything";
  const { all, ignored } = await judgeChanges(writer, view);
  const sorted: Sorted = {
    changes: { root, files: [], newFolders: [], oldFolders: [] },
    refused: [],
    conflicts: [],
    touched: [],
  };
  const aboveDiscarded = new Set<Bytes>();
  const discard = (path: Bytes) => {
    writer.discard(writer.nameOf(realOf(path)));
    for (const folder of foldersAbove(path)) aboveDiscarded.add(folder);
  };
  const sortFile = async (change: ViewChange, refusal: string | undefined, isIgnored: boolean) => {
    const { path } = change;
    if (refusal && (isIgnored || isCache(root, path))) return discard(path);
    const compared = await view.compare(change);
    if (!compared) return refusal || sorted.touched.push(change);
    if (refusal) return sorted.refused.push({ path, reason: refusal });
    const { conflict, ...file } = compared;
    if (conflict && isCache(root, path)) return discard(path);
    if (conflict) sorted.conflicts.push({ path, reason: conflict });
    if (isIgnored || (unlimited && isCache(root, path))) file.unlisted = true;
    else if (!writer.knows(realOf(path), file.from)) file.unread = true;
    return sorted.changes.files.push(file);
  };
  for (const { change, isFolder, refusal, query } of all)
    if (!isFolder) await sortFile(change, refusal, ignored.has(query));
  for (const { change, refusal, query } of all.filter(({ isFolder }) => isFolder)) {
    const { path } = change;
    if (!refusal && "source" in change) {
      if (!aboveDiscarded.has(path))
        sorted.changes.newFolders.push({ path, mode: (statOf(change.source)?.mode ?? 0) | 0o700 });
    } else if (!refusal) sorted.changes.oldFolders.push(path);
    else if (!ignored.has(query) && !isCache(root, path) && !aboveDiscarded.has(path))
      sorted.refused.push({ path, reason: refusal });
  }
  return sorted;
}

/** Finds each change's refusal, if it has one, and which changes are to ignored files. */
async function judgeChanges(writer: JobWriter, view: PrivateView) {
  const { root } = view;
  const { scope, workDir, job } = writer;
  const realOf = (path: Bytes) => join(root, toText(path));
  const unlimited = job.writes.kind === "anything";
  // A worktree keeps what its programs do to ignored files, but delivers it only if the write set names them.
  const keepsIgnored = workDir.worktree !== undefined && job.writes.kind === "paths";
  const queryOf = ({ action, path }: ViewChange) => (action.endsWith("folder") ? `${path}/` : path);
  const refusalOf = ({ action, path }: ViewChange) =>
    action.endsWith("folder") ? scope.folderRefusal(realOf(path)) : scope.refusal(realOf(path));
  const found = (await view.changes()).map((change) => ({
    change,
    refusal: refusalOf(change),
    query: queryOf(change),
  }));
  // A step without a write set reports no ignored files, with or without a private view.
  const queries = found.flatMap(({ refusal, query }) => (unlimited || keepsIgnored || refusal ? query : []));
  const ignored = (await workDir.repository()) ? await ignoredAmong(root, queries) : new Set<Bytes>();
  if (keepsIgnored) for (const path of await namedAmong(writer, root, [...ignored])) ignored.delete(path);
  const all = found.map(({ change, refusal, query }) => ({
    change,
    query,
    isFolder: query.endsWith("/"),
    refusal: keepsIgnored && ignored.has(query) ? undefined : refusal,
  }));
  return { all, ignored };
}

/** The ignored files that an entry of the write set names, as `dist` or `*.log` does and `**` does not. */
async function namedAmong({ scope, workDir }: JobWriter, root: string, ignored: Bytes[]): Promise<Bytes[]> {
  if (ignored.length === 0) return [];
  const baseOf = ({ base }: WritePattern) => toBytes(relative(root, join(workDir.real, base)));
  const bases = await ignoredAmong(
    root,
    scope.patterns
      .flatMap((pattern) => [baseOf(pattern), `${baseOf(pattern)}/`])
      .filter((base) => base.replace("/", "")),
  );
  const names = (pattern: WritePattern, name: string) => {
    if (!covers(pattern, name)) return false;
    if (bases.has(baseOf(pattern)) || bases.has(`${baseOf(pattern)}/`)) return true;
    return !pattern.literal && !/(^|\/)\*+$/.test(pattern.glob) && !covers(pattern, dirname(name));
  };
  const nameOf = (path: Bytes) => nameIn({ root, cwd: workDir.real }, path);
  return ignored.filter((path) => scope.patterns.some((pattern) => names(pattern, nameOf(path))));
}
