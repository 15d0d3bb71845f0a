// File operations that work on any file name.
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Version } from "../../contracts/workspace-log.ts";
import { foldersAbove, statOf } from "./paths.ts";
import { capture } from "./process.ts";

/** A name as its bytes, one character each, because a file's name need not be UTF-8. */
export type Bytes = string;

export const toBytes = (text: string): Bytes => Buffer.from(text).toString("latin1");
export const toText = (bytes: Bytes): string => Buffer.from(bytes, "latin1").toString();

export function pathIn(folder: string, path: Bytes): Buffer {
  return Buffer.concat([Buffer.from(folder), Buffer.from(`/${path}`, "latin1")]);
}

/** The name, in the working directory, of a path that is relative to `root`. */
export function nameIn({ root, cwd }: { root: string; cwd: string }, path: Bytes): string {
  return relative(cwd, join(root, toText(path)));
}

export function namesIn(folder: string, path: Bytes): Bytes[] {
  try {
    return fs.readdirSync(pathIn(folder, path), "latin1").map((name) => (path ? `${path}/${name}` : name));
  } catch (error) {
    // Another process may remove a folder while it is walked.
    if (statOf(pathIn(folder, path))?.isDirectory()) throw error;
    return [];
  }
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

export const parentOf = (path: Bytes): Bytes => path.slice(0, Math.max(0, path.lastIndexOf("/")));

/** Does not follow a link, at the path or above it. */
export function statIn(folder: string, path: Bytes): fs.Stats | undefined {
  const stats = statOf(pathIn(folder, path));
  return stats && !obstacleTo(folder, path) ? stats : undefined;
}

/** Differs after a file was written or replaced. It leaves out the change time, which a new hard link moves too. */
export function signatureOf(stats: fs.Stats | undefined): string {
  return stats && !stats.isDirectory() ? `${stats.ino} ${stats.mode} ${stats.size} ${stats.mtimeMs}` : "";
}

export const MODES = { file: "100644", executable: "100755", link: "120000", folder: "040000" } as const;
export const READ_AT_ONCE = 1024 * 1024;

/** Git's mode and object id for what is at the path, from its bytes as they are. Null when nothing is. */
export async function contentId(path: string | Buffer, algorithm = "sha1"): Promise<string | null> {
  await yieldIfDue();
  const stats = statOf(path);
  if (!stats) return null;
  if (!stats.isFile() && !stats.isSymbolicLink()) return MODES.folder;
  if (stats.isSymbolicLink()) return versionOf(fs.readlinkSync(path, "buffer"), MODES.link, algorithm);
  if (stats.size <= READ_AT_ONCE) return versionOf(fs.readFileSync(path), fileMode(stats), algorithm);
  const hash = createHash(algorithm).update(`blob ${stats.size}\0`);
  for await (const chunk of fs.createReadStream(path)) hash.update(chunk);
  return `${fileMode(stats)} ${hash.digest("hex")}`;
}

export const fileMode = (stats?: fs.Stats): string => (stats && stats.mode & 0o100 ? MODES.executable : MODES.file);

export function versionOf(content: Buffer, mode: string, algorithm = "sha1"): string {
  return `${mode} ${createHash(algorithm).update(`blob ${content.length}\0`).update(content).digest("hex")}`;
}

/** The version of the file or link at a path. A folder is no file. */
export async function versionIn(folder: string, path: Bytes, algorithm?: string): Promise<Version> {
  const id = statIn(folder, path) ? await contentId(pathIn(folder, path), algorithm) : null;
  return id === MODES.folder ? null : id;
}

/** The hash function that made a version. */
export const algorithmOf = (version: Version): string => (version?.length === 71 ? "sha256" : "sha1");

/** A commit's staged file or backup. */
export const isTemporary = (path: Bytes): boolean => /(^|\/)\.ultra-[0-9a-f]{32}(-\d+\.(new|old))?$/.test(path);

export function removeFile(path: Buffer): void {
  if (statOf(path)) fs.unlinkSync(path);
}

const YIELD_EVERY_MS = 20;
let lastYield = 0;

/** Small files use blocking calls, which are much faster, so a long series must yield to the event loop now and then. */
export async function yieldIfDue(): Promise<void> {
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

/** For a folder that usually holds little, where starting `rm` would take longer than the removal. */
export async function removeSmallFolder(folder: string): Promise<void> {
  try {
    fs.rmSync(folder, { recursive: true, force: true });
  } catch {
    await removeFolder(folder);
  }
}
