// File operations that work on any file name, and that never leave a file half written.
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { copyFile, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { setImmediate } from "node:timers/promises";
import { digest } from "../../../ir/common/json.ts";
import { foldersAbove, statOf } from "./paths.ts";
import { capture } from "./process.ts";

/** A name as its bytes, one character each, because a file's name need not be UTF-8. */
export type Bytes = string;

export const toBytes = (text: string): Bytes => Buffer.from(text).toString("latin1");
export const toText = (bytes: Bytes): string => Buffer.from(bytes, "latin1").toString();

export function pathIn(folder: string, path: Bytes): Buffer {
  return Buffer.concat([Buffer.from(folder), Buffer.from(`/${path}`, "latin1")]);
}

export function namesIn(folder: string, path: Bytes): Bytes[] {
  return fs.readdirSync(pathIn(folder, path), "latin1").map((name) => (path ? `${path}/${name}` : name));
}

/** The path and all below it, each folder after what it holds. */
export function everythingAt(folder: string, path: Bytes): Bytes[] {
  const stats = statOf(pathIn(folder, path));
  if (!stats?.isDirectory()) return stats ? [path] : [];
  return [...namesIn(folder, path).flatMap((name) => everythingAt(folder, name)), path];
}

/** A file or link that stands where the path needs a folder. Writing past a link would land somewhere else. */
export function obstacleTo(folder: string, path: Bytes): Bytes | undefined {
  return foldersAbove(path).find((above) => statOf(pathIn(folder, above))?.isDirectory() === false);
}

export const MODES = { file: "100644", executable: "100755", link: "120000", folder: "040000" } as const;
const READ_AT_ONCE = 1024 * 1024;

/** Git's mode and object id for what is at the path, from its bytes as they are. Null when nothing is. */
export async function contentId(path: string | Buffer, algorithm = "sha1"): Promise<string | null> {
  await yieldIfDue();
  const stats = statOf(path);
  if (!stats) return null;
  if (!stats.isFile() && !stats.isSymbolicLink()) return MODES.folder;
  const hash = createHash(algorithm);
  if (stats.size > READ_AT_ONCE) {
    hash.update(`blob ${stats.size}\0`);
    for await (const chunk of fs.createReadStream(path)) hash.update(chunk);
  } else {
    const content = stats.isFile() ? fs.readFileSync(path) : fs.readlinkSync(path, "buffer");
    hash.update(`blob ${content.length}\0`).update(content);
  }
  const mode = stats.isSymbolicLink() ? MODES.link : stats.mode & 0o100 ? MODES.executable : MODES.file;
  return `${mode} ${hash.digest("hex")}`;
}

/** The same name each time, so that one left by a crash can be found. */
export const temporaryFor = (path: Bytes): Bytes => `${dirname(path)}/.ultra-${digest(path)}`;
export const isTemporary = (path: Bytes): boolean => /(^|\/)\.ultra-[0-9a-f]{32}$/.test(path);

/** Puts a copy of a file or link in place in one step, so that a reader or a crash never meets half of it. */
export async function install(source: string | Buffer, folder: string, path: Bytes, mode?: number): Promise<void> {
  const target = pathIn(folder, path);
  const temporary = pathIn(folder, temporaryFor(path));
  await yieldIfDue();
  fs.mkdirSync(pathIn(folder, dirname(path)), { recursive: true });
  removeFile(temporary);
  try {
    const stats = fs.lstatSync(source);
    if (stats.isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(source, "buffer"), temporary);
    else if (stats.size > READ_AT_ONCE) await copyFile(source, temporary, fs.constants.COPYFILE_FICLONE);
    else fs.copyFileSync(source, temporary);
    const old = statOf(target);
    if (old && process.getuid?.() === 0) fs.lchownSync(temporary, old.uid, old.gid);
    if (stats.isFile() && mode !== undefined) fs.chmodSync(temporary, mode);
    fs.renameSync(temporary, target);
  } catch (error) {
    removeFile(temporary);
    throw error;
  }
}

export function removeFile(path: Buffer): void {
  if (statOf(path)) fs.unlinkSync(path);
}

const YIELD_EVERY_MS = 20;
let lastYield = 0;

/** Small files use blocking calls, which are much faster, so a long series must yield to the event loop now and then. */
async function yieldIfDue(): Promise<void> {
  if (performance.now() - lastYield < YIELD_EVERY_MS) return;
  await setImmediate();
  lastYield = performance.now();
}

/** Also removes folders that a tool made read-only. `rm` is several times as fast as Node on a large tree. */
export async function removeFolder(folder: string): Promise<void> {
  if (!statOf(folder) || (await capture(["rm", "-rf", folder])).exitCode === 0) return;
  await capture(["chmod", "-R", "u+rwX", folder]);
  await rm(folder, { recursive: true, force: true });
}
