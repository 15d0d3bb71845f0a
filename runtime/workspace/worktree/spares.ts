import { randomUUID } from "node:crypto";
import { mkdir, rename, stat } from "node:fs/promises";
import { namesIn, pathIn, removeFolder } from "../system/files.ts";
import { capture } from "../system/process.ts";
import type { Checkout, ObjectStore } from "./object-store.ts";

/** Reuses the folders of finished worktrees: restoring the few files that an item changed is far cheaper than a checkout. */
export class Spares {
  readonly #store: ObjectStore;
  readonly #free: Checkout[] = [];

  constructor(store: ObjectStore) {
    this.#store = store;
  }

  async give({ folder, index }: Checkout): Promise<void> {
    const aside = `${folder}-${randomUUID()}`;
    await rename(folder, aside);
    await rename(index, `${aside}.index`);
    this.#free.push({ folder: aside, index: `${aside}.index` });
  }

  /** Moves a spare's tracked files and index to a worktree that does not exist yet. False if it must start empty. */
  async take({ folder, index }: Checkout): Promise<boolean> {
    const spare = this.#free.pop();
    if (!spare) return false;
    try {
      // A new top folder, in case a daemon that the last item started still has the old one open.
      await mkdir(folder);
      for (const name of namesIn(spare.folder, "")) {
        if (name !== ".git") await rename(pathIn(spare.folder, name), pathIn(folder, name));
      }
      await rename(spare.index, index);
      await Promise.all([this.#store.clean({ folder, index }), removeFolder(spare.folder)]);
      if (await isPlain(folder)) return true;
    } catch {
      // The last item left something that cannot be cleaned, so fall back to a fresh checkout.
    }
    await removeFolder(folder);
    return false;
  }

  forget(): void {
    this.#free.length = 0;
  }
}

/** Looks for what git would not put back: inner repositories, other permissions, and files with a name elsewhere. */
async function isPlain(folder: string): Promise<boolean> {
  const { mode } = await stat(folder);
  const [open, plain] = [(mode & 0o7777).toString(8), (mode & 0o666).toString(8)];
  const odd = `-name .git -o -type d ! -perm ${open} -o -type f ( -links +1 -o ! -perm ${plain} ! -perm ${(mode & 0o777).toString(8)} )`;
  const { exitCode, stdout } = await capture(["find", ".", ...odd.split(" ")], { cwd: folder });
  return exitCode === 0 && stdout.length === 0;
}
