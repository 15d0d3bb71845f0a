// Records the state of a git working tree, to find later which files have changed.
import { basename, dirname, join, relative, resolve } from "node:path";
import { canonical, digest, isJsonObject, type Json } from "../../../ir/common/json.ts";
import { UNKNOWN_VERSION, type Version } from "../../contracts/workspace-log.ts";
import {
  algorithmOf,
  type Bytes,
  contentId,
  isTemporary,
  MODES,
  pathIn,
  toBytes,
  toText,
  versionIn,
} from "../system/files.ts";
import { findRepository, git, type Repository, splitRecords } from "../system/git.ts";
import { foldersAbove, realPath, statOf } from "../system/paths.ts";

/** The commit, and what is at each path that differs from it. */
export type Fingerprint = { head: string | null; dirty: Record<Bytes, string | null> };

/** Past this many bytes, files are known by size and time, so that a folder of data does not delay each run. */
const HASHED_BYTES = 64 * 1024 * 1024;
const BYTES_FOR_OPENING = 32 * 1024;
const UNREAD = "unread ";

/** Undefined outside a git repository. */
export async function fingerprint(cwd: string): Promise<Json | undefined> {
  const repository = await findRepository(cwd).catch(() => undefined);
  return repository && takeFingerprint(repository);
}

/**
 * The files that differ from the fingerprint, or from the version in `left` for those that the run has changed since.
 * Names are relative to `cwd`.
 */
export async function changedByOthers(
  cwd: string,
  { fingerprint: before, left }: { fingerprint?: Json; left: Map<string, Version> },
): Promise<string[]> {
  const base = realPath(cwd);
  const changed: string[] = [];
  if (before !== undefined) {
    const repository = await findRepository(cwd).catch(() => undefined);
    if (!repository || !isFingerprint(before)) return ["."];
    // A change inside a submodule is reported under the submodule's name.
    const own = new Set([...left.keys()].flatMap((name) => [name, ...foldersAbove(name)]));
    const names = (await changesSince(repository, before)).map((path) => relative(base, path));
    for (const name of names) if (!own.has(name)) changed.push(name);
  }
  for (const [name, version] of left) {
    if (version === UNKNOWN_VERSION) continue;
    const path = resolve(base, name);
    const now = await versionIn(dirname(path), toBytes(basename(path)), algorithmOf(version)).catch(() => undefined);
    if (now !== version) changed.push(name);
  }
  return changed.sort();
}

/** The present version of each file, as far as the files can be read without much delay. */
export async function versionsOf(paths: string[]): Promise<Version[]> {
  const versions: Version[] = [];
  let budget = HASHED_BYTES;
  for (const path of paths) {
    budget -= (statOf(path)?.size ?? 0) + BYTES_FOR_OPENING;
    const id = budget < 0 ? undefined : await contentId(path).catch(() => undefined);
    versions.push(id === undefined || id === MODES.folder ? UNKNOWN_VERSION : id);
  }
  return versions;
}

function isFingerprint(value: Json): value is Fingerprint {
  return isJsonObject(value) && "head" in value && isJsonObject(value.dirty ?? null);
}

export async function takeFingerprint(repository: Repository): Promise<Fingerprint> {
  const { head, paths } = await status(repository);
  const dirty: [Bytes, string | null][] = [];
  let budget = HASHED_BYTES;
  for (const path of paths) {
    const cost = (statOf(pathIn(repository.root, path))?.size ?? 0) + BYTES_FOR_OPENING;
    const read = cost <= budget;
    if (read) budget -= cost;
    dirty.push([path, await identify(repository, path, read)]);
  }
  return { head, dirty: Object.fromEntries(dirty) };
}

/** Absolute paths, sorted. */
export async function changesSince(repository: Repository, before: Fingerprint): Promise<string[]> {
  const changed: Bytes[] = [];
  for (const [path, id] of Object.entries(before.dirty)) {
    if (id !== (await identify(repository, path, !id?.startsWith(UNREAD)))) changed.push(path);
  }
  changed.push(...(await changedSinceClean(repository, before)));
  return changed.map((path) => join(repository.root, toText(path))).sort();
}

async function changedSinceClean(repository: Repository, before: Fingerprint): Promise<Bytes[]> {
  const now = await status(repository);
  const wasClean = (path: Bytes) => !Object.hasOwn(before.dirty, path);
  if (now.head === before.head && !now.paths.some(wasClean)) return [];
  const old = await entriesOf(repository, before.head);
  const current = now.head === before.head ? old : await entriesOf(repository, now.head);
  const committed = [...old.keys(), ...current.keys()].filter((path) => old.get(path) !== current.get(path));
  const suspects = [...new Set([...now.paths, ...committed])].filter(wasClean);
  const changed: Bytes[] = [];
  const files: Bytes[] = [];
  for (const path of suspects) {
    const id = await identify(repository, path, old.has(path));
    if (id === (old.get(path) ?? null)) continue;
    const sameKind = id?.startsWith("100") && old.get(path)?.startsWith(id.slice(0, MODES.file.length));
    (sameKind ? files : changed).push(path);
  }
  const stored = await storedIds(repository, files);
  return changed.concat(files.filter((path, at) => !old.get(path)?.endsWith(` ${stored[at]}`)));
}

/** A commit holds files after the repository's conversions, such as of line ends, so compare them in that form. */
async function storedIds({ root }: Repository, files: Bytes[]): Promise<string[]> {
  if (files.length === 0) return [];
  const quoted = files.map((path) => `"${path.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"\n`);
  return (await git(["hash-object", "--stdin-paths"], { cwd: root, input: quoted.join("") })).split("\n");
}

async function identify({ root, algorithm }: Repository, path: Bytes, read: boolean): Promise<string | null> {
  const stats = statOf(pathIn(root, path));
  if (!stats) return null;
  if (stats.isDirectory()) {
    const nested = statOf(pathIn(root, `${path}/.git`)) && (await fingerprint(join(root, toText(path))));
    return nested ? digest(canonical(nested)) : null;
  }
  const unread = `${UNREAD}${stats.size} ${stats.mtimeMs}`;
  return read ? contentId(pathIn(root, path), algorithm).catch(() => unread) : unread;
}

const STATUS = ["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames", "-uall"];
const ENTRY = /^(?:\? |1 (?:\S+ ){7}|u (?:\S+ ){9})(.*?)\/?$/s;

async function status({ root }: Repository): Promise<{ head: string | null; paths: Bytes[] }> {
  const records = splitRecords(await git([...STATUS, "--ignore-submodules=none"], { cwd: root }));
  const head = /^# branch\.oid ([0-9a-f]+)$/.exec(records[0] ?? "")?.[1] ?? null;
  const paths = new Set(records.flatMap((record) => ENTRY.exec(record)?.[1] ?? []));
  return { head, paths: [...paths].filter((path) => !isTemporary(path)) };
}

/** Empty for a commit that is gone, so that every file counts as changed. */
async function entriesOf({ root }: Repository, commit: string | null): Promise<Map<Bytes, string>> {
  const output = commit ? await git(["ls-tree", "-r", "-z", commit], { cwd: root }).catch(() => "") : "";
  const entries = splitRecords(output).map((record) => /^(\d+) \w+ (\w+)\t(.*)$/s.exec(record) ?? []);
  return new Map(entries.map(([, mode, id, path = ""]) => [path, `${mode} ${id}`]));
}
