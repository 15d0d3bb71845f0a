// Turns a worktree's differences into changes to the tree around it, merging where both changed one file.
import { chmod, copyFile, readFile, rename, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Version } from "../../contracts/workspace-log.ts";
import { type ChangeSet, type Conflict, type FileChange, Removals } from "../commit/plan.ts";
import { type Bytes, contentId, MODES, pathIn, statIn, toText, versionIn } from "../system/files.ts";
import { foldersAbove, isWithin } from "../system/paths.ts";
import type { Difference, ObjectStore } from "./object-store.ts";

export interface Target {
  root: string;
  /** The run's working directory in `root`, which stays even if it is emptied. */
  cwd: string;
  /** An empty folder for the files' final bytes. */
  staging: string;
}

/** `base` is the version that the worktree started from, and `staged` the file's name in the staging folder. */
type Step = Difference & { base: Version; staged: string };

export interface PreparedDelivery {
  /** A file that clashed as text is among them, with conflict markers. */
  changes: ChangeSet;
  conflicts: Conflict[];
  /** For each such file, how many of its own lines look like markers. */
  marked: Map<Bytes, number>;
}

/** Works out every file's final bytes and the conflicts, and changes nothing in `root`. */
export async function prepareDelivery(
  store: ObjectStore,
  differences: Difference[],
  target: Target,
): Promise<PreparedDelivery> {
  const { root, cwd, staging } = target;
  const { algorithm } = store.project;
  const removals = new Removals(root, differences);
  const conflicts: Conflict[] = [];
  const steps: Step[] = [];
  for (const [at, { path, from: base, to }] of differences.entries()) {
    const from = removals.isRespelling(path) ? null : await versionIn(root, path, algorithm);
    if (from === to) continue;
    const reason = disagreement(base, from, to);
    if (reason) conflicts.push({ path, reason });
    else steps.push({ path, from, to, base, staged: String(at) });
  }
  const merges = steps.filter(({ from, base }) => from !== base);
  await store.extract(staging, [
    ...steps.flatMap(({ staged, to }): [string, string][] => (to ? [[staged, to]] : [])),
    ...merges.flatMap(({ staged, base }): [string, string][] => (base ? [[`${staged}.base`, base]] : [])),
  ]);
  const marked = new Map<Bytes, number>();
  for (const step of merges) {
    const staged = join(staging, step.staged);
    const clashes = await merge(store, target, step);
    step.to = await contentId(staged, algorithm);
    if (clashes) marked.set(step.path, (await countMarkers(staged)) - MARKERS_IN_A_CONFLICT * clashes);
    if (clashes === 0 && step.base) continue;
    conflicts.push({
      path: step.path,
      reason: step.base ? "was changed in the same place" : "exists with other content",
    });
  }
  const emptied = new Set(steps.flatMap(({ path, to }) => (to ? [] : foldersAbove(path))));
  const oldFolders = [...emptied].filter((folder) => !isWithin(join(root, toText(folder)), cwd));
  return { changes: { root, files: steps.map((step) => changeOf(target, step)), oldFolders }, conflicts, marked };
}

const MARKERS_IN_A_CONFLICT = 3;

export async function countMarkers(file: string | Buffer): Promise<number> {
  const text = await readFile(file, "latin1").catch(() => "");
  return text.match(/^(<{7}|>{7})( .*)?\r?$|^={7}\r?$/gm)?.length ?? 0;
}

function disagreement(base: Version, ours: Version, theirs: Version): string | undefined {
  if (ours === base || [base ?? ours, ours, theirs].every((id) => id?.startsWith("100"))) return undefined;
  if (base === null) return "exists with other content";
  return ours === null ? "was removed" : "was changed";
}

/** Leaves the merged file in place of the staged one. Gives the number of conflicts in it, or undefined if it is not text. */
async function merge(store: ObjectStore, { root, staging }: Target, step: Step): Promise<number | undefined> {
  let clashes: number | undefined = 0;
  const staged = join(staging, step.staged);
  const [base = [], ours = [], theirs = []] = [step.base, step.from, step.to].map((id) => id?.split(" "));
  if (ours[1] !== base[1] && ours[1] !== theirs[1]) {
    await copyFile(pathIn(root, step.path), `${staged}.ours`);
    await chmod(`${staged}.ours`, 0o600);
    if (!step.base) await writeFile(`${staged}.base`, "");
    if (theirs[1] !== base[1]) clashes = await store.merge(`${staged}.ours`, `${staged}.base`, staged);
    await rename(`${staged}.ours`, staged);
  }
  await chmod(staged, (theirs[0] === base[0] ? ours[0] : theirs[0]) === MODES.executable ? 0o700 : 0o600);
  return clashes;
}

function changeOf({ root, staging }: Target, { path, from, to, staged }: Step): FileChange {
  if (to === null) return { path, from, to };
  // Git knows only whether a file is executable, so the other permissions stay as they are.
  const old = statIn(root, path);
  let mode = old?.isFile() ? old.mode & 0o777 : undefined;
  const executable = to.startsWith(MODES.executable);
  if (mode !== undefined && executable !== from?.startsWith(MODES.executable)) {
    mode = executable ? mode | ((mode & 0o444) >> 2) : mode & ~0o111;
  }
  return { path, from, to, file: { source: { path: join(staging, staged) }, mode } };
}
