// Fills worktrees' folders from snapshots, reads their changes, and clears them away.
//
// Worktrees that start together share one checkout through hard links, which costs a tenth of writing the files. That is
// safe as long as every change is a commit, which replaces a file instead of writing into it.
import { randomUUID } from "node:crypto";
import { renameSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Lender, Snapshot, TreeState } from "../../contracts/workspace-log.ts";
import { removeFolder, toBytes } from "../system/files.ts";
import { copyIndex, findRepository } from "../system/git.ts";
import { isWithin, statOf } from "../system/paths.ts";
import { capture } from "../system/process.ts";
import { copyEntries, findIgnored, type IgnoredFiles } from "./ignored-files.ts";
import { type Checkout, filesIn, type ObjectStore } from "./object-store.ts";
import { makeStandIn, type OpenWorktree, overlaysFolder } from "./open-worktree.ts";
import { commitAsItIs, Repositories } from "./repositories.ts";
import { Spares } from "./spares.ts";

export const worktreesFolder = (run: string) => join(run, "worktrees");

export interface Filling {
  base: Snapshot;
  /** The tree of its files, and its HEAD. They differ from the base if it was sealed before. */
  result: string;
  head: string;
  /** Where its ignored files come from. */
  source: { root: string; worktree?: OpenWorktree };
  /** Whether it may share files with its siblings, and whether any is starting now. */
  sharing: "never" | "if begun" | "begin";
}

export class WorktreeFolders {
  readonly repositories: Repositories;
  readonly #run: string;
  readonly #store: ObjectStore;
  readonly #spares: Spares;
  /** By tree id, the checkouts that linked worktrees share, and the folders of those worktrees. */
  readonly #templates = new Map<string, { checkout: Checkout; ready: Promise<void>; users: Set<string> }>();
  readonly #ignored = new WeakMap<Snapshot, Promise<IgnoredFiles>>();
  readonly #removals = new Set<Promise<void>>();

  constructor(run: string, store: ObjectStore) {
    this.#run = run;
    this.#store = store;
    this.#spares = new Spares(store);
    this.repositories = new Repositories(store);
  }

  checkoutOf(id: string): Checkout {
    return { folder: join(worktreesFolder(this.#run), id), index: join(this.#run, "trees", `${id}.index`) };
  }

  /** Of the project, or of a worktree if the tree of its files is given. */
  async snapshot(root: string, files?: string): Promise<Snapshot> {
    const store = this.#store;
    const runs = dirname(this.#run);
    const repository = files ? await findRepository(root) : store.project;
    if (files) await store.absorb(root);
    const listing = filesIn(root);
    const writeFiles = async () => files ?? store.treeOf(root, (await listing).files, this.#run);
    const lenderAt = async (path: string): Promise<Lender[]> => {
      const inner = await findRepository(join(root, path));
      if (inner.algorithm !== repository.algorithm) return [];
      return [{ path, common: inner.common, commit: (await commitAsItIs(store, inner, runs)).commit }];
    };
    const [tree, { commit, tree: converted }, lenders] = await Promise.all([
      writeFiles(),
      commitAsItIs(store, repository, runs),
      // One without a commit is left as plain files.
      listing.then(({ repositories }) => Promise.all(repositories.map((path) => lenderAt(path).catch(() => [])))),
    ]);
    const inner = lenders.flat();
    return { tree, commit, ...(tree === converted && { exact: true }), ...(inner.length > 0 && { inner }) };
  }

  async fill(id: string, filling: Filling): Promise<Pick<TreeState, "linked" | "ignored" | "borrowed">> {
    const checkout = this.checkoutOf(id);
    const { base, result, head } = filling;
    await Promise.all([checkout.folder, `${checkout.index}.lock`, overlaysFolder(checkout)].map(removeFolder));
    try {
      const [linked, ignored] = await Promise.all([this.#writeFiles(checkout, filling), this.#findIgnored(filling)]);
      const isFresh = result === base.tree && head === base.commit;
      const { common } = this.#store.project;
      await this.repositories.setUp(
        checkout.folder,
        { common, commit: head },
        isFresh && base.exact ? checkout.index : undefined,
      );
      if (isFresh && !base.exact) await this.repositories.hideMissing(checkout.folder);
      for (const lender of base.inner ?? []) await this.repositories.setUp(join(checkout.folder, lender.path), lender);
      return { ...(linked && { linked }), ...(await this.#addIgnored(checkout.folder, ignored, filling.source)) };
    } catch (error) {
      // If it filled the disk, the journal needs the room back.
      await removeFolder(checkout.folder);
      throw error;
    }
  }

  /**
   * Gives the tree of the worktree's files, and that from which its changes are counted. Ignored files are in them only
   * if they were `written` on purpose, and then the source's version is their base, unless that has changed since.
   */
  async capture(id: string, state: TreeState & { base: Snapshot }, written: string[]) {
    const { base, result = base.tree, ignored = [], source = "", openedAt = 0, linked } = state;
    const isIgnored = (path: string) => ignored.some((entry) => isWithin(entry, path));
    const isUnchanged = (path: string) => (statOf(join(source, path))?.ctimeMs ?? Number.POSITIVE_INFINITY) <= openedAt;
    // A link that an agent puts in an ignored folder's place is its own set-up, and no change to the project.
    const replacesIgnoredFolder = (path: string) => ignored.includes(path) && statOf(join(source, path))?.isDirectory();
    const originals = written.filter((path) => isIgnored(path) && isUnchanged(path)).map(toBytes);
    const inner = (base.inner ?? []).map(({ path }) => toBytes(path));
    const options = {
      also: written.filter((path) => !replacesIgnoredFolder(path)).map(toBytes),
      inner,
      leftOut: ignored.map(toBytes),
      linked,
    };
    const checkout = this.checkoutOf(id);
    // While it is linked, every change is a commit. The journal has a name that is not UTF-8 only roughly.
    const isKnown = linked && this.#isInUse(checkout.folder) && !written.some((path) => path.includes("\uFFFD"));
    return {
      result: await (isKnown
        ? this.#store.captureOnly(checkout, result, options.also)
        : this.#store.capture(checkout, result, options)),
      from: originals.length > 0 ? await this.#store.extend(base.tree, source, originals) : base.tree,
    };
  }

  /** Frees a sealed worktree's folder. */
  async release(id: string, { linked }: TreeState): Promise<void> {
    const checkout = this.checkoutOf(id);
    await removeFolder(overlaysFolder(checkout));
    if (linked) this.#removeLater(checkout.folder);
    else await this.#spares.give(checkout);
    for (const [tree, template] of this.#templates) {
      if (!template.users.delete(checkout.folder) || template.users.size > 0) continue;
      this.#templates.delete(tree);
      await this.#spares.give(template.checkout);
    }
  }

  /** Call before the folders that are no longer needed are removed. */
  async close(): Promise<void> {
    this.#spares.forget();
    this.#templates.clear();
    await Promise.all(this.#removals);
  }

  /** Whether this process linked it, so that no person has had it in the meantime. */
  #isInUse(folder: string): boolean {
    return [...this.#templates.values()].some(({ users }) => users.has(folder));
  }

  #removeLater(folder: string): void {
    const aside = `${folder}-${randomUUID()}`;
    renameSync(folder, aside);
    // What cannot be removed now is tried again, and reported, when the run ends.
    const removal = removeFolder(aside).catch(() => {});
    this.#removals.add(removal);
    void removal.then(() => this.#removals.delete(removal));
  }

  /** Returns whether they are linked. */
  async #writeFiles(checkout: Checkout, { base, result, sharing }: Filling): Promise<boolean> {
    const mayLink =
      result === base.tree && (sharing === "begin" || (sharing === "if begun" && this.#templates.has(result)));
    if (mayLink && (await this.#link(checkout, result))) return true;
    await this.#checkOut(checkout, result);
    return false;
  }

  async #checkOut(checkout: Checkout, tree: string): Promise<void> {
    if (!(await this.#spares.take(checkout))) await rm(checkout.index, { force: true });
    await mkdir(checkout.folder, { recursive: true });
    await this.#store.checkOut(checkout, tree);
  }

  /** False if the file system has no hard links. */
  async #link({ folder, index }: Checkout, tree: string): Promise<boolean> {
    let template = this.#templates.get(tree);
    if (!template) {
      const checkout = this.checkoutOf(`shared-${randomUUID()}`);
      template = { checkout, ready: this.#checkOut(checkout, tree), users: new Set() };
      this.#templates.set(tree, template);
    }
    template.users.add(folder);
    await template.ready;
    const { exitCode } = await capture(["cp", "-al", template.checkout.folder, folder]);
    if (exitCode === 0) await copyIndex(template.checkout.index, index);
    else await removeFolder(folder);
    return exitCode === 0;
  }

  #findIgnored({ base, source }: Filling): Promise<IgnoredFiles> {
    const inner = (base.inner ?? []).map(({ path }) => path);
    const found = this.#ignored.get(base) ?? findIgnored(source.root, inner, dirname(this.#run));
    this.#ignored.set(base, found);
    return found;
  }

  async #addIgnored(folder: string, found: IgnoredFiles, { root, worktree: outer }: Filling["source"]) {
    // An inner worktree borrows what the outer one does, unless that has changed it.
    await outer?.copyIn(outer.borrowed.filter((entry) => outer.hasChanged(entry)));
    const ignored = [...new Set([...found.copied, ...found.borrowed, ...(outer?.borrowed ?? [])])];
    const large = new Set([...found.borrowed, ...(outer?.borrowed ?? [])]);
    const borrowed: Record<string, string> = {};
    for (const entry of large) {
      // A mount would hide the files there that a sealed worktree had written.
      if (statOf(join(folder, entry))) continue;
      borrowed[entry] = outer?.sourceOf(entry) ?? join(root, entry);
      makeStandIn(join(folder, entry), borrowed[entry]);
    }
    await copyEntries(
      root,
      ignored.filter((entry) => !Object.hasOwn(borrowed, entry)),
      folder,
    );
    return { ignored, borrowed };
  }
}
