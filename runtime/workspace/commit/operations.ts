// Each way in which a commit touches the disk. They are handed in, so that a test can make any one of them fail.
import * as fs from "node:fs";
import { copyFile } from "node:fs/promises";
import { promisify } from "node:util";
import { READ_AT_ONCE, removeFile } from "../system/files.ts";
import { statOf } from "../system/paths.ts";

export interface NewFile {
  /** Its bytes, or the file or link to copy. */
  source: { content: Buffer } | { path: string | Buffer; keepTimes?: true };
  /** Without one, it has the source's permissions, or those of any new file. */
  mode?: number;
}

type Done = void | Promise<void>;

export interface FileOperations {
  /** Writes a new version under a temporary name, with the owner of the `target` that it will replace. */
  stage(file: NewFile, staged: Buffer, target: Buffer): Done;
  /** Gives the old version a second name, from which it can be restored. */
  backUp(target: Buffer, backup: Buffer): Done;
  sync(paths: Buffer[]): Done;
  place(staged: Buffer, target: Buffer): Done;
  remove(target: Buffer, backup: Buffer): Done;
  makeFolder(folder: Buffer, mode?: number): Done;
  /** Leaves a folder that is not empty. */
  removeFolder(folder: Buffer): Done;
  /** Undoes `place` or `remove` by a rename. */
  restore(target: Buffer, backup: Buffer): Done;
  /** Deletes a staged file or a backup. */
  discard(temporary: Buffer): Done;
}

const SYNCED_AT_ONCE = 32;

export const fileOperations: FileOperations = {
  async stage({ source, mode }, staged, target) {
    if ("content" in source) fs.writeFileSync(staged, source.content, { flag: "wx", mode });
    else await copy(source.path, staged);
    const [old, made] = [statOf(target), fs.lstatSync(staged)];
    if (old && !old.isDirectory() && (old.uid !== made.uid || old.gid !== made.gid)) keepOwner(staged, old);
    if (made.isFile() && mode !== undefined) fs.chmodSync(staged, mode);
    if ("path" in source && source.keepTimes) copyTimes(source.path, staged);
  },
  async backUp(target, backup) {
    // Some systems would link to a symbolic link's target, and some file systems have no hard links.
    if (fs.lstatSync(target).isFile() && succeeds(() => fs.linkSync(target, backup))) return;
    await copy(target, backup);
  },
  async sync(paths) {
    // Many files at once share the file system's journal writes. For one, a thread would only add a delay.
    const sync = paths.length > 1 ? promisify(fs.fsync) : fs.fsyncSync;
    for (let at = 0; at < paths.length; at += SYNCED_AT_ONCE) {
      await Promise.all(paths.slice(at, at + SYNCED_AT_ONCE).map((path) => syncOne(path, sync)));
    }
  },
  place: (staged, target) => fs.renameSync(staged, target),
  remove: (target, backup) => fs.renameSync(target, backup),
  makeFolder: (folder, mode) => void fs.mkdirSync(folder, { recursive: true, mode }),
  removeFolder: (folder) => void succeeds(() => fs.rmdirSync(folder)),
  restore: (target, backup) => fs.renameSync(backup, target),
  discard: removeFile,
};

async function copy(source: string | Buffer, target: Buffer): Promise<void> {
  const stats = fs.lstatSync(source);
  if (stats.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(source, "buffer"), target);
  else if (stats.size > READ_AT_ONCE) await copyFile(source, target, fs.constants.COPYFILE_FICLONE);
  else fs.copyFileSync(source, target);
}

export function copyTimes(source: string | Buffer, target: Buffer): void {
  const { atimeMs, mtimeMs } = fs.lstatSync(source);
  fs.lutimesSync(target, atimeMs / 1000, mtimeMs / 1000);
}

/** Only root may give a file away. Others can at most keep its group. */
function keepOwner(path: Buffer, { uid, gid }: fs.Stats): void {
  if (!succeeds(() => fs.lchownSync(path, uid, gid))) succeeds(() => fs.lchownSync(path, -1, gid));
}

/** A link, a file that cannot be opened, and a folder on some file systems cannot be synced. */
async function syncOne(path: Buffer, sync: (descriptor: number) => Done): Promise<void> {
  let descriptor = -1;
  if (!succeeds(() => (descriptor = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW)))) return;
  try {
    await sync(descriptor);
  } catch (error) {
    if (!["EINVAL", "ENOTSUP", "EPERM"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
  } finally {
    fs.closeSync(descriptor);
  }
}

function succeeds(action: () => void): boolean {
  try {
    action();
    return true;
  } catch {
    return false;
  }
}
