// A worktree while its folder exists: its shared and borrowed files, and what its programs need mounted.
import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmdirSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { digest } from "../../../ir/common/json.ts";
import type { TreeState } from "../../contracts/workspace-log.ts";
import type { WorkspaceState } from "../commit/state.ts";
import { canOverlay, type Mounter, makeLayer, replacedFolders } from "../sandbox/layer.ts";
import { everythingAt, removeFolder, statIn } from "../system/files.ts";
import { isWithin, statOf } from "../system/paths.ts";
import { Semaphore } from "../system/semaphore.ts";
import type { Worktree, WorktreeMounts } from "../tree/worktree.ts";
import { applyOverlay, copyEntries, relocate } from "./ignored-files.ts";
import type { Checkout, ObjectStore } from "./object-store.ts";

/** What this machine's sandbox can do for worktrees. */
export interface Mounting {
  mount: Mounter;
  /** Whether the run's folder can hold an overlay's changes. */
  canKeepChanges(): Promise<boolean>;
}

export class OpenWorktree implements Worktree {
  readonly id: string;
  readonly root: string;
  readonly project: string;
  readonly isMounted: boolean;
  unlinkedAt = 0;
  readonly #checkout: Checkout;
  readonly #journal: WorkspaceState;
  readonly #store: ObjectStore;
  readonly #mounting: Mounting | undefined;
  readonly #copying = new Semaphore();
  #relocated: Promise<void> | undefined;

  constructor(id: string, checkout: Checkout, journal: WorkspaceState, store: ObjectStore, mounting?: Mounting) {
    this.id = id;
    this.root = checkout.folder;
    this.project = store.project.root;
    this.isMounted = mounting !== undefined;
    this.#checkout = checkout;
    this.#journal = journal;
    this.#store = store;
    this.#mounting = mounting;
  }

  get isLinked(): boolean {
    return this.#state.linked === true;
  }

  get borrowed(): string[] {
    return Object.keys(this.#state.borrowed ?? {});
  }

  /** The real path of a borrowed entry's original. */
  sourceOf(entry: string): string {
    return this.#state.borrowed?.[entry] ?? join(this.root, entry);
  }

  /** Whether its programs have changed anything in a borrowed folder. */
  hasChanged(entry: string): boolean {
    const upper = this.#upperOf(entry);
    return statOf(upper) !== undefined && readdirSync(upper).length > 0;
  }

  async unlink(): Promise<void> {
    if (!this.isLinked) return;
    await this.#store.unlink(this.#checkout);
    this.unlinkedAt = Date.now() + 1;
    this.#update({ linked: undefined });
  }

  copyIn(entries: string[]): Promise<void> {
    return this.#copying.run(async () => {
      for (const entry of entries) if (this.borrowed.includes(entry)) await this.#copyIn(entry);
    });
  }

  readableAt(path: string): string {
    const entry = this.borrowed.find((each) => isWithin(join(this.root, each), path));
    if (entry === undefined) return path;
    const rest = relative(join(this.root, entry), path);
    const [original, changed] = [join(this.sourceOf(entry), rest), join(this.#upperOf(entry), rest)];
    const stats = statOf(changed);
    // An overlay marks a removal with a device. The empty stand-in has no such file either.
    if (stats?.isCharacterDevice()) return path;
    return stats && !(stats.isDirectory() && statOf(original)) ? changed : original;
  }

  async prepare(): Promise<WorktreeMounts | undefined> {
    const { root, project } = this;
    if (!this.#mounting) {
      await this.copyIn(this.borrowed);
      this.#relocated ??= relocate(root, this.#state.ignored ?? [], project);
      return void (await this.#relocated);
    }
    const isFolder = (entry: string) => statOf(this.sourceOf(entry))?.isDirectory();
    const folders = this.borrowed.filter(isFolder);
    const canKeep = folders.length > 0 && (await this.#mounting.canKeepChanges());
    await this.copyIn(folders.filter((entry) => !canKeep || !canOverlay(this.sourceOf(entry), root)));
    const present = this.borrowed.filter((entry) => statOf(this.sourceOf(entry)));
    return {
      root,
      project,
      overlays: present.filter(isFolder).map((entry) => this.#overlayFor(entry)),
      files: present.flatMap((entry) =>
        isFolder(entry) ? [] : { at: join(project, entry), source: this.sourceOf(entry) },
      ),
      lenders: this.#store.lenders,
    };
  }

  /** Programs may overlap, and each mount needs a work folder of its own beside the changes that they share. */
  #overlayFor(entry: string): WorktreeMounts["overlays"][number] {
    const upper = this.#upperOf(entry);
    for (const folder of [upper, join(this.root, entry)]) mkdirSync(folder, { recursive: true });
    const layer = makeLayer(this.sourceOf(entry), mkdtempSync(join(dirname(upper), "mount-")));
    rmdirSync(layer.upper);
    symlinkSync(upper, layer.upper);
    return { at: join(this.project, entry), lower: layer.lower, home: layer.home };
  }

  async #copyIn(entry: string): Promise<void> {
    const [source, target, upper] = [this.sourceOf(entry), join(this.root, entry), this.#upperOf(entry)];
    const home = dirname(upper);
    const copy = join(home, "copy", basename(source));
    await removeFolder(dirname(copy));
    await copyEntries(dirname(source), [basename(source)], dirname(copy));
    if (this.hasChanged(entry)) {
      const inBoth = everythingAt(upper, "").filter(
        (path) => path && [upper, source].every((side) => statIn(side, path)?.isDirectory()),
      );
      const mount = this.#mounting?.mount;
      await applyOverlay(
        upper,
        copy,
        mount ? await replacedFolders({ lower: source, home, upper }, inBoth, mount) : [],
      );
    }
    await removeFolder(target);
    if (statOf(copy)) renameSync(copy, target);
    const { [entry]: _, ...borrowed } = this.#state.borrowed ?? {};
    this.#update({ borrowed });
  }

  #upperOf(entry: string): string {
    return join(overlaysFolder(this.#checkout), digest(entry), "upper");
  }

  get #state(): TreeState {
    return this.#journal.tree(this.id);
  }

  #update(changes: Partial<TreeState>): void {
    this.#journal.add({ event: "worktree", id: this.id, state: { ...this.#state, ...changes } }, true);
  }
}

/** Holds a worktree's changes to the folders that it borrows. */
export const overlaysFolder = ({ index }: Checkout) => `${index}.overlays`;

/** An empty file or folder, on which the borrowed one can be mounted. */
export function makeStandIn(path: string, source: string): void {
  const isFolder = statOf(source)?.isDirectory();
  mkdirSync(isFolder ? path : dirname(path), { recursive: true });
  if (!isFolder) writeFileSync(path, "");
}
