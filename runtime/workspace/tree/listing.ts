// Remembers which files a tree held when a program started. An overlay cannot say whether a file that the program
// wrote is new, or was there and has been moved away since.
import { readdirSync } from "node:fs";
import { basename } from "node:path";
import { type Bytes, parentOf, pathIn, yieldIfDue } from "../system/files.ts";
import { statOf } from "../system/paths.ts";

interface Listed {
  inode: number;
  /** Undefined if the folder changed so recently that a further change might leave the same time. */
  changedAt?: number;
  names: Set<Bytes>;
  folders: Bytes[];
}

/** What lies past this many folders, or in `node_modules`, is not listed. */
const MAX_FOLDERS = 5000;
const SKIPPED = new Set([".git", "node_modules"]);
const CLOCK_TICK_MS = 20;

export class Listing {
  readonly #folders = new Map<Bytes, Listed>();

  /** Lists these paths, and what is below them. A folder that has not changed since `last` is not read again. */
  static async of(root: string, paths: Bytes[], last?: Listing): Promise<Listing> {
    const listing = new Listing();
    const earlier = last ? last.#folders : new Map<Bytes, Listed>();
    const list = (folder: Bytes) => {
      const listed = listing.#folders.get(folder) ?? read(root, folder, earlier.get(folder));
      if (listed) listing.#folders.set(folder, listed);
      return listed;
    };
    const queue = new Set(paths);
    for (let folder of paths) while (folder && !list(parentOf(folder))) folder = parentOf(folder);
    for (const folder of queue) {
      if (listing.#folders.size >= MAX_FOLDERS) break;
      for (const inner of list(folder)?.folders ?? []) queue.add(inner);
      await yieldIfDue();
    }
    return listing;
  }

  /** Undefined if that part of the tree was not listed. */
  had(path: Bytes): boolean | undefined {
    if (path === "") return undefined;
    const folder = parentOf(path);
    return this.#folders.get(folder)?.names.has(basename(path)) ?? (this.had(folder) === false ? false : undefined);
  }

  inodeOf(folder: Bytes): number | undefined {
    return this.#folders.get(folder)?.inode;
  }
}

function read(root: string, folder: Bytes, last: Listed | undefined): Listed | undefined {
  try {
    const stats = statOf(pathIn(root, folder));
    if (!stats?.isDirectory()) return undefined;
    if (last?.inode === stats.ino && last.changedAt === stats.ctimeMs) return last;
    const changedAt = Date.now() - stats.ctimeMs > CLOCK_TICK_MS ? stats.ctimeMs : undefined;
    const entries = readdirSync(pathIn(root, folder), { encoding: "latin1", withFileTypes: true });
    const inner = entries.filter((entry) => entry.isDirectory() && !SKIPPED.has(entry.name));
    const folders = inner.map(({ name }) => (folder ? `${folder}/${name}` : name));
    return { inode: stats.ino, changedAt, names: new Set(entries.map(({ name }) => name)), folders };
  } catch {
    return undefined;
  }
}
