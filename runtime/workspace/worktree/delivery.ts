// Applies a worktree's changes to the tree around it, merging where both changed one file.
import { accessSync, constants } from "node:fs";
import { chmod, copyFile, rename, rmdir } from "node:fs/promises";
import { join } from "node:path";
import { foldCase } from "../../../ir/writes/write-set.ts";
import {
  type Bytes,
  contentId,
  everythingAt,
  install,
  MODES,
  obstacleTo,
  pathIn,
  removeFile,
  temporaryFor,
  toText,
} from "../system/files.ts";
import { foldersAbove, isWithin, statOf } from "../system/paths.ts";
import type { Difference, ObjectStore } from "./object-store.ts";

/** All that is needed to carry out a delivery, or to finish one that a crash cut short. */
export interface Intent {
  root: string;
  /** The run's working directory in `root`, which stays even if it is emptied. */
  cwd: string;
  /** Holds each new file under its step's `staged` name. */
  staging: string;
  algorithm: string;
  steps: Step[];
}

interface Step extends Difference {
  staged: string;
}

export type Conflict = { path: Bytes; reason: string };

/** Works out every file's final bytes, or the conflicts, and changes nothing in `root`. */
export async function prepare(
  store: ObjectStore,
  differences: Difference[],
  destination: Omit<Intent, "steps">,
): Promise<{ intent: Intent; conflicts: Conflict[] }> {
  const removed = new Set(differences.filter(({ to }) => to === null).map(({ path }) => path));
  const removedAs = new Map([...removed].map((path) => [foldCase(toText(path)), path]));
  const conflicts: Conflict[] = [];
  const steps: (Step & { base: string | null })[] = [];
  for (const [at, { path, from: base, to }] of differences.entries()) {
    const from = isRespelling(destination.root, path, removedAs) ? null : await currentId(destination, path);
    if (from === to) continue;
    const reason =
      (to && obstruction(destination.root, path, removed)) ||
      disagreement(base, from, to) ||
      lock(destination.root, path);
    if (reason) conflicts.push({ path, reason });
    else steps.push({ path, from, to, base, staged: String(at) });
  }
  const merges = steps.filter(({ from, base }) => from !== base);
  await store.extract(destination.staging, [
    ...steps.flatMap(({ staged, to }): [string, string][] => (to ? [[staged, to]] : [])),
    ...merges.map(({ staged, base }): [string, string] => [`${staged}.base`, base ?? ""]),
  ]);
  for (const step of merges) {
    if (await merge(store, destination, step))
      step.to = await contentId(join(destination.staging, step.staged), destination.algorithm);
    else conflicts.push({ path: step.path, reason: "was changed in the same place" });
  }
  return { intent: { ...destination, steps: steps.map(({ base, ...step }) => step) }, conflicts };
}

/** A folder is no content: either its files are among the differences, or it is an obstruction. */
async function currentId({ root, algorithm }: Omit<Intent, "steps">, path: Bytes): Promise<string | null> {
  const id = obstacleTo(root, path) ? null : await contentId(pathIn(root, path), algorithm);
  return id === MODES.folder ? null : id;
}

/** Where case is ignored, the new name of a file that only changes its case seems to exist already. */
function isRespelling(root: string, path: Bytes, removedAs: Map<string, Bytes>): boolean {
  const old = removedAs.get(foldCase(toText(path)));
  return old !== undefined && old !== path && statOf(pathIn(root, old))?.ino === statOf(pathIn(root, path))?.ino;
}

function obstruction(root: string, path: Bytes, removed: Set<Bytes>): string | undefined {
  const obstacle = obstacleTo(root, path);
  if (obstacle) return removed.has(obstacle) ? undefined : `is below ${toText(obstacle)}, which is no folder`;
  const stays = (each: Bytes) => each !== path && !removed.has(each) && !statOf(pathIn(root, each))?.isDirectory();
  return everythingAt(root, path).some(stays) ? "is a folder that holds other files" : undefined;
}

function disagreement(base: string | null, ours: string | null, theirs: string | null): string | undefined {
  if (ours === base || [base, ours, theirs].every((id) => id?.startsWith("100"))) return undefined;
  if (base === null) return "exists with other content";
  return ours === null ? "was removed" : "was changed";
}

function lock(root: string, path: Bytes): string | undefined {
  const folder = foldersAbove(path).findLast((each) => statOf(pathIn(root, each))?.isDirectory()) ?? "";
  try {
    accessSync(pathIn(root, folder), constants.W_OK);
    return undefined;
  } catch {
    return "is in a folder that cannot be written";
  }
}

/** Leaves the merged file in place of the staged one. */
async function merge(
  store: ObjectStore,
  destination: Omit<Intent, "steps">,
  step: Step & { base: string | null },
): Promise<boolean> {
  const staged = join(destination.staging, step.staged);
  const [base = [], ours = [], theirs = []] = [step.base, step.from, step.to].map((id) => id?.split(" "));
  if (ours[1] !== base[1] && ours[1] !== theirs[1]) {
    await copyFile(pathIn(destination.root, step.path), `${staged}.ours`);
    await chmod(`${staged}.ours`, 0o600);
    if (theirs[1] !== base[1] && !(await store.merge(`${staged}.ours`, `${staged}.base`, staged))) return false;
    await rename(`${staged}.ours`, staged);
  }
  await chmod(staged, (theirs[0] === base[0] ? ours[0] : theirs[0]) === MODES.executable ? 0o700 : 0o600);
  return true;
}

/** Each step looks before it acts, so carrying out an intent again does only what is left. */
export async function applyIntent(intent: Intent): Promise<Conflict[]> {
  const conflicts: Conflict[] = [];
  for (const step of intent.steps.toSorted((a, b) => Number(a.to !== null) - Number(b.to !== null))) {
    try {
      removeFile(pathIn(intent.root, temporaryFor(step.path)));
      const current = await currentId(intent, step.path);
      if (current === step.to) continue;
      if (current !== step.from) throw new Error("someone else changed it meanwhile");
      await (step.to === null ? remove(intent, step.path) : write(intent, step));
    } catch (error) {
      conflicts.push({
        path: step.path,
        reason: `was left as it is (${error instanceof Error ? error.message : error})`,
      });
    }
  }
  return conflicts;
}

async function remove({ root, cwd }: Intent, path: Bytes): Promise<void> {
  removeFile(pathIn(root, path));
  for (const folder of foldersAbove(path).reverse()) {
    if (isWithin(join(root, toText(folder)), cwd)) return;
    if (await rmdir(pathIn(root, folder)).catch(() => "not empty")) return;
  }
}

async function write({ root, staging }: Intent, { path, staged, from, to }: Step): Promise<void> {
  if (obstacleTo(root, path)) throw new Error("a file stands where its folder should be");
  const old = statOf(pathIn(root, path));
  if (old?.isDirectory()) for (const folder of everythingAt(root, path)) await rmdir(pathIn(root, folder));
  // Git knows only whether a file is executable, so the other permissions stay as they are.
  let mode = old?.isFile() ? old.mode & 0o777 : undefined;
  const executable = to?.startsWith(MODES.executable);
  if (mode !== undefined && executable !== from?.startsWith(MODES.executable)) {
    mode = executable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111;
  }
  await install(join(staging, staged), root, path, mode);
}
