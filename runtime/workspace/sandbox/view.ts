// One program's private view of a tree: overlays that collect its changes, and the reading of those changes.
import { chmodSync, lstatSync, mkdirSync, mkdtempSync, type Stats, utimesSync } from "node:fs";
import { join, relative } from "node:path";
import { setTimeout } from "node:timers/promises";
import type { Version } from "../../contracts/workspace-log.ts";
import { copyTimes } from "../commit/operations.ts";
import { CHANGED_MEANWHILE, type FileChange, REMOVED_MEANWHILE } from "../commit/plan.ts";
import {
  type Bytes,
  contentId,
  everythingAt,
  namesIn,
  parentOf,
  pathIn,
  signatureOf,
  statIn,
  toBytes,
  versionIn,
  yieldIfDue,
} from "../system/files.ts";
import { foldersAbove, isWithin, statOf } from "../system/paths.ts";
import type { Listing } from "../tree/listing.ts";
import type { WorkDir } from "../tree/work-dir.ts";
import { type Layer, type Mounter, makeLayer, replacedFolders } from "./layer.ts";

/** `path` is relative to the tree's top folder, and `source` is the layer's copy. */
export type ViewChange =
  | { action: "write" | "make folder"; path: Bytes; source: Buffer }
  | { action: "remove" | "remove folder"; path: Bytes };

export interface ViewPlan {
  /** The folders to cover, as real paths. */
  covered: string[];
  /** The paths at and below which changes are expected. */
  expected: string[];
}

export class PrivateView {
  readonly root: string;
  readonly home: string;
  readonly layers: Layer[];
  readonly #workDir: WorkDir;
  readonly #mount: Mounter;
  /** The folders that were put in the layers beforehand, with their identity. */
  readonly #prepared = new Map<Bytes, string>();
  /** What the layers held when they were last read. A background process can go on changing them. */
  #entries = new Map<Bytes, string>();
  /** The versions that were committed from this view. */
  readonly #committed = new Map<Bytes, Version>();
  #listing: Listing | undefined;
  /** By the file system's clock, which is coarser than the process's. */
  #madeAt = 0;

  private constructor(workDir: WorkDir, root: string, home: string, covered: string[], mount: Mounter) {
    this.#workDir = workDir;
    this.root = root;
    this.home = home;
    this.#mount = mount;
    this.layers = covered.map((lower, at) => makeLayer(lower, join(home, String(at))));
  }

  static async open(workDir: WorkDir, { covered, expected }: ViewPlan, scratch: string, mount: Mounter) {
    const root = await workDir.root();
    const view = new PrivateView(workDir, root, mkdtempSync(join(scratch, "view-")), covered, mount);
    const paths = expected.map((path) => toBytes(relative(root, path)));
    for (const folder of new Set(paths.flatMap((path) => foldersAbove(`${path}/`)))) view.#prepare(folder);
    view.#madeAt = touch(view.home);
    view.#listing = await workDir.list(paths);
    // Whatever changes after the program has started must get a later time.
    while (touch(view.home) === view.#madeAt) await setTimeout(1);
    return view;
  }

  /** What has changed in the view since it was last read. */
  async changes(): Promise<ViewChange[]> {
    const before = this.#entries;
    this.#entries = new Map();
    const changes: ViewChange[][] = [];
    for (const layer of this.layers) changes.push(await this.#changesIn(layer, before));
    const gone = [...this.#committed].filter(([path, version]) => version && !this.#entries.has(path));
    changes.push(gone.map(([path]) => ({ action: "remove", path })));
    return [...new Map(changes.flat().map((change) => [`${change.action} ${change.path}`, change])).values()];
  }

  /** Compares a file's change with the tree. Undefined if it is no change, as when the file was only touched. */
  async compare(change: ViewChange): Promise<(FileChange & { conflict?: string }) | undefined> {
    const { path } = change;
    const source = "source" in change ? change.source : undefined;
    // The version first: if the file is still untouched afterwards, that is the version which the program saw.
    const from = await versionIn(this.root, path);
    const to = source ? await contentId(source) : null;
    const stats = statIn(this.root, path);
    const isOvertaken = this.#committed.has(path) ? this.#committed.get(path) !== from : this.#hasChanged(path, stats);
    if (isOvertaken) return { path, from, to, conflict: from === null ? REMOVED_MEANWHILE : CHANGED_MEANWHILE };
    if (from === to && (!source || stats?.mode === statOf(source)?.mode)) return undefined;
    return { path, from, to, file: source && { source: { path: source, keepTimes: true } } };
  }

  /** For a file that was only touched. */
  copyTimes(change: ViewChange): void {
    const target = pathIn(this.root, change.path);
    if ("source" in change && statOf(change.source)?.mtimeMs !== statOf(target)?.mtimeMs)
      copyTimes(change.source, target);
  }

  noteCommitted(files: FileChange[]): void {
    for (const { path, to } of files) this.#committed.set(path, to);
  }

  /** A folder that the layer already has is known not to have been replaced, which saves asking the kernel. */
  #prepare(folder: Bytes): void {
    const stats = folder ? statIn(this.root, folder) : undefined;
    const layer = this.layers.find((each) => isWithin(`/${this.#prefixOf(each)}`, `/${folder}`));
    if (!stats?.isDirectory() || !layer || (stats.mode & 0o700) !== 0o700 || stats.uid !== process.getuid?.()) return;
    const copy = pathIn(layer.upper, folder.slice(this.#prefixOf(layer).length));
    if (!statOf(pathIn(layer.upper, parentOf(folder.slice(this.#prefixOf(layer).length))))) return;
    mkdirSync(copy);
    chmodSync(copy, stats.mode & 0o7777);
    this.#prepared.set(folder, identityOf(lstatSync(copy)));
  }

  /** Empty, or ends with a slash. */
  #prefixOf({ lower }: Layer): Bytes {
    return lower === this.root ? "" : `${toBytes(relative(this.root, lower))}/`;
  }

  async #changesIn(layer: Layer, before: Map<Bytes, string>): Promise<ViewChange[]> {
    const prefix = this.#prefixOf(layer);
    const changes: ViewChange[][] = [];
    const inBoth: Bytes[] = [];
    for (const name of everythingAt(layer.upper, "").slice(0, -1).sort()) {
      await yieldIfDue();
      const [path, source] = [prefix + name, pathIn(layer.upper, name)];
      const stats = statOf(source);
      if (!stats) continue;
      const signature = stats.isDirectory() ? identityOf(stats) : `${signatureOf(stats)} ${stats.ctimeMs}`;
      this.#entries.set(path, signature);
      if (before.get(path) === signature || (stats.birthtimeMs && this.#prepared.get(path) === signature)) continue;
      if (stats.isDirectory() && this.#isFolder(path)) inBoth.push(name);
      else changes.push(this.#changesAt(path, source, stats));
    }
    const replaced = await replacedFolders(layer, inBoth, this.#mount);
    const hidden = [...replaced].flatMap((name) => namesIn(this.root, prefix + name));
    return [...changes.flat(), ...hidden.flatMap((path) => (this.#entries.has(path) ? [] : this.#removal(path)))];
  }

  #changesAt(path: Bytes, source: Buffer, stats: Stats): ViewChange[] {
    if (stats.isDirectory()) return [...this.#removal(path), { action: "make folder", path, source }];
    // An overlay marks a removal with a device.
    if (stats.isCharacterDevice()) return statIn(this.root, path) ? this.#removal(path) : [{ action: "remove", path }];
    // A socket or a pipe is of no use outside the view.
    if (!stats.isFile() && !stats.isSymbolicLink()) return [];
    return [...(this.#isFolder(path) ? this.#removal(path) : []), { action: "write", path, source }];
  }

  #removal(path: Bytes): ViewChange[] {
    const paths = statIn(this.root, path) ? everythingAt(this.root, path) : [];
    return paths.map((each) => ({ action: this.#isFolder(each) ? "remove folder" : "remove", path: each }));
  }

  #isFolder(path: Bytes): boolean {
    return statIn(this.root, path)?.isDirectory() === true;
  }

  /** Whether someone has changed, replaced, moved or removed the tree's file since the view was made. */
  #hasChanged(path: Bytes, stats: Stats | undefined): boolean {
    if (stats?.isDirectory()) return false;
    const folder = foldersAbove(path).findLast((each) => this.#isFolder(each)) ?? "";
    const around = statOf(pathIn(this.root, folder));
    if (stats)
      return (
        this.#workDir.changedAt(stats) > this.#madeAt || (this.#listing?.inodeOf(folder) ?? around?.ino) !== around?.ino
      );
    // Below a file that the program replaced with a folder, nothing can have been.
    if (foldersAbove(path).some((each) => statIn(this.root, each)?.isDirectory() === false)) return false;
    return this.#listing?.had(path) ?? (around?.ctimeMs ?? 0) > this.#madeAt;
  }
}

const identityOf = ({ ino, birthtimeMs }: Stats) => `${ino} ${birthtimeMs}`;

/** Reads the file system's clock. */
function touch(path: string): number {
  utimesSync(path, 0, 0);
  return lstatSync(path).ctimeMs;
}
