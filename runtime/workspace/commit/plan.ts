// Compares a set of changes with the tree as it is now, and works out the steps of a commit. It changes nothing.
import { accessSync, constants } from "node:fs";
import { foldCase } from "../../../ir/writes/write-set.ts";
import type { CommitStep, Folder, Intent } from "../../contracts/workspace-log.ts";
import {
  algorithmOf,
  type Bytes,
  everythingAt,
  obstacleTo,
  parentOf,
  pathIn,
  signatureOf,
  statIn,
  toText,
  versionIn,
} from "../system/files.ts";
import { foldersAbove, statOf } from "../system/paths.ts";
import type { NewFile } from "./operations.ts";

/** `from` is the version that the writer last saw. A removal has no `file`, and its `to` is null. */
export type FileChange = Omit<CommitStep, "folder"> & { file?: NewFile };

export interface ChangeSet {
  /** The real path to which the others are relative. */
  root: string;
  files: FileChange[];
  /** Folders to make even if no file needs them. */
  newFolders?: Folder[];
  /** Folders to remove if the changes leave them empty. */
  oldFolders?: Bytes[];
}

/** `reason` ends a sentence about the path. */
export type Conflict = { path: Bytes; reason: string };

export const CHANGED_MEANWHILE = "was changed by someone else meanwhile";
export const REMOVED_MEANWHILE = "was moved or removed by someone else meanwhile";

/** Also gives the signature that each file had when it was compared, for a last quick look before it is replaced. */
export async function compare({ root, files }: ChangeSet): Promise<{ conflicts: Conflict[]; signatures: string[] }> {
  const removed = new Removals(root, files);
  const conflicts: Conflict[] = [];
  const signatures: string[] = [];
  for (const { path, from, to } of files) {
    const isNewName = removed.isRespelling(path);
    signatures.push(isNewName ? "" : signatureOf(statIn(root, path)));
    const current = isNewName ? null : await versionIn(root, path, algorithmOf(from));
    const difference = current === null ? REMOVED_MEANWHILE : CHANGED_MEANWHILE;
    const reason = current === from ? (to && removed.obstruction(path)) || readOnlyFolder(root, path) : difference;
    if (reason) conflicts.push({ path, reason });
  }
  return { conflicts, signatures };
}

/** The files that a set of changes removes, which may make room for others. */
export class Removals {
  readonly #root: string;
  readonly #paths: Set<Bytes>;
  readonly #byFoldedName: Map<string, Bytes>;

  constructor(root: string, changes: Pick<FileChange, "path" | "to">[]) {
    this.#root = root;
    this.#paths = new Set(changes.filter(({ to }) => to === null).map(({ path }) => path));
    this.#byFoldedName = new Map([...this.#paths].map((path) => [foldCase(toText(path)), path]));
  }

  /** Where case is ignored, the new name of a file that only changes its case seems to exist already. */
  isRespelling(path: Bytes): boolean {
    const old = this.#paths.size > 0 ? this.#byFoldedName.get(foldCase(toText(path))) : undefined;
    const inode = (name: Bytes) => statOf(pathIn(this.#root, name))?.ino;
    return old !== undefined && old !== path && inode(old) === inode(path);
  }

  /** Why no file can be put at this path, even after the removals. */
  obstruction(path: Bytes): string | undefined {
    const root = this.#root;
    const obstacle = obstacleTo(root, path);
    if (obstacle) return this.#paths.has(obstacle) ? undefined : `is below ${toText(obstacle)}, which is no folder`;
    const stays = (each: Bytes) => each !== path && !this.#paths.has(each) && !isFolder(root, each);
    return everythingAt(root, path).some(stays) ? "is a folder that holds other files" : undefined;
  }
}

const isFolder = (root: string, path: Bytes) => statIn(root, path)?.isDirectory() === true;

function readOnlyFolder(root: string, path: Bytes): string | undefined {
  const folder = foldersAbove(path).findLast((each) => isFolder(root, each)) ?? "";
  try {
    accessSync(pathIn(root, folder), constants.W_OK);
    return undefined;
  } catch {
    return "is in a folder that cannot be written";
  }
}

export function stepsOf(changes: ChangeSet): Pick<Intent, "steps" | "newFolders" | "oldFolders"> {
  const { root, files } = changes;
  const written = files.filter(({ to }) => to !== null).map(({ path }) => path);
  const modes = new Map(changes.newFolders?.map(({ path, mode }) => [path, mode]));
  const needed = new Set([...modes.keys(), ...[...written, ...modes.keys()].flatMap(foldersAbove)]);
  const replaced = written.flatMap((path) => (isFolder(root, path) ? everythingAt(root, path) : []));
  const going = [...new Set([...(changes.oldFolders ?? []), ...replaced])].filter(
    (path) => isFolder(root, path) && !needed.has(path),
  );
  const coming = [...needed].filter((path) => !isFolder(root, path));
  const unusable = new Set([...going, ...coming]);
  // A rename is atomic only within one file system, so each temporary file is in the nearest folder that stays.
  const folderFor = (path: Bytes): Bytes => (unusable.has(path) ? folderFor(parentOf(path)) : path);
  return {
    steps: files.map(({ file, ...step }) => ({ ...step, folder: folderFor(parentOf(step.path)) })),
    newFolders: coming.sort().map((path) => ({ path, mode: modes.get(path) })),
    oldFolders: going
      .sort()
      .reverse()
      .map((path) => ({ path, mode: statIn(root, path)?.mode })),
  };
}
