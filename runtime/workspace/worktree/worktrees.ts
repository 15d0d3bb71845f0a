import { mkdir, readdir, readFile, rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { digest } from "../../../ir/common/json.ts";
import { abridged } from "../../../ir/common/suggest.ts";
import type { Delivered, Placement, Tree } from "../../contracts/job.ts";
import type { Delivery, Snapshot, TreeState } from "../../contracts/workspace-log.ts";
import { type CommitContext, commit } from "../commit/commit.ts";
import { SET_ASIDE_NOTE } from "../commit/transaction.ts";
import { holdsOverlays } from "../sandbox/bubblewrap.ts";
import type { Sandbox } from "../sandbox/confinement.ts";
import { nameIn, removeFolder, removeSmallFolder } from "../system/files.ts";
import { findRepository, headOf } from "../system/git.ts";
import { isWithin, statOf } from "../system/paths.ts";
import { Semaphore } from "../system/semaphore.ts";
import type { Watchdog } from "../system/watchdog.ts";
import { changedByOthers } from "../tree/fingerprint.ts";
import { WorkDir } from "../tree/work-dir.ts";
import { commitForBranch, makeBranch } from "./branch.ts";
import { countMarkers, prepareDelivery } from "./delivery.ts";
import { WorktreeFolders, worktreesFolder } from "./folders.ts";
import { type Checkout, ObjectStore } from "./object-store.ts";
import { type Mounting, OpenWorktree } from "./open-worktree.ts";

/** Where a worktree's changes go: the project's working tree, or the worktree around it. */
interface Destination {
  id?: string;
  root: string;
  workDir: WorkDir;
  worktree?: OpenWorktree;
  lineage: string;
}

interface Context extends CommitContext {
  project: WorkDir;
  runFolder: string;
  watchdog: Watchdog;
  findSandbox?(withOverlays: boolean): Promise<Sandbox>;
}

export interface Entering {
  signal?: AbortSignal;
  /** Whether the job changes files only through commits, so that its worktree may share them with its siblings. */
  onlyCommits?: boolean;
}

/** A fault of one item's worktree, as when someone has deleted it. It drops the item, and does not pause the run. */
export class UnusableWorktree extends Error {}

const LISTED = 10;

/** The life of each worktree: opened from a snapshot, sealed into a patch, delivered. */
export class Worktrees {
  readonly #run: Context;
  readonly #store: ObjectStore;
  readonly #folders: WorktreeFolders;
  readonly #mounting: Mounting | undefined;
  /** How many worktrees of each group are being opened, and could share their files. */
  readonly #opening = new Map<string, number>();
  readonly #workDirs = new Map<string, WorkDir>();
  readonly #snapshots = new Map<string, Snapshot>();
  /** One for each worktree, which is opened, sealed and delivered one step at a time. */
  readonly #queues = new Map<string, Semaphore>();

  private constructor(run: Context, store: ObjectStore, mounting: Mounting | undefined) {
    this.#run = run;
    this.#store = store;
    this.#folders = new WorktreeFolders(run.runFolder, store);
    this.#mounting = mounting;
  }

  static async open(run: Context): Promise<Worktrees> {
    const { project, runFolder, watchdog } = run;
    await mkdir(join(runFolder, "trees"), { recursive: true });
    const [repository, sandbox] = await Promise.all([
      findRepository(project.cwd),
      run.findSandbox?.(true).catch(() => undefined),
    ]);
    const store = await ObjectStore.open(repository, runFolder, watchdog.mark());
    // A mount over the project would hide the run's own folder, or the sandbox's, if that is inside it.
    const mount = [runFolder, sandbox?.scratch ?? ""].some((path) => isWithin(repository.root, path))
      ? undefined
      : sandbox?.mount;
    let tried: Promise<boolean> | undefined;
    const mounting = mount && {
      mount,
      canKeepChanges: () => (tried ??= holdsOverlays(join(runFolder, "trees"), mount)),
    };
    return new Worktrees(run, store, mounting);
  }

  async enter(trees: Tree[], entering: Entering = {}): Promise<Destination> {
    const tree = trees.at(-1);
    if (!tree) return { root: this.#store.project.root, workDir: this.#run.project, lineage: "" };
    const count = (change: number) =>
      entering.onlyCommits && this.#opening.set(tree.group, (this.#opening.get(tree.group) ?? 0) + change);
    count(1);
    const open = async () =>
      this.#open(tree, await this.enter(trees.slice(0, -1), { signal: entering.signal }), entering);
    return this.#queued(tree.id, open).finally(() => count(-1));
  }

  /** With `keepFolder`, the patch is saved and the worktree stays open. */
  seal(id: string, { keepFolder = false } = {}): Promise<string | undefined> {
    return this.#queued(id, async () => {
      const state = await this.#seal(id, keepFolder);
      return state.result === state.base?.tree ? undefined : this.#patch(id);
    });
  }

  hold(id: string, branch?: string): Promise<Delivered> {
    return this.#queued(id, async () => {
      const state = await this.#seal(id);
      const { base, result, head = base?.commit, delivery } = state;
      if (delivery?.status === "conflict") return delivery;
      if (!base || !result || !head) return { status: "held", files: [], diff: "" };
      const differences = await this.#store.differences(base.tree, result);
      const within = { root: this.#store.project.root, cwd: this.#run.project.real };
      const files = differences.map(({ path }) => nameIn(within, path));
      const patch = files.length > 0 ? this.#patch(id) : undefined;
      const held = { status: "held" as const, files, diff: patch ? await readFile(patch, "utf8") : "", patch };
      if (!branch || (!patch && head === base.commit)) return held;
      const content = {
        base: base.commit,
        head,
        differences,
        message: `Changes of ${branch}`,
        staging: this.#staging(id),
      };
      // Recorded first, so that after a crash the branch is recognised by its commit and not made again.
      const branchCommit = state.branchCommit ?? (await commitForBranch(this.#store, content));
      if (!state.branchCommit) this.#setState(id, { ...state, branchCommit });
      return { ...held, branch: await this.#queued("branches", () => makeBranch(this.#store, branch, branchCommit)) };
    });
  }

  deliver({ id, copyOf }: Tree, around: Pick<Placement, "trees" | "shares">, signal?: AbortSignal): Promise<Delivery> {
    return this.#queued(id, async () => {
      if (copyOf && !this.#state(id).base) await this.#copy(copyOf, id);
      const { base, result, delivery, unresolved = [] } = await this.#seal(id);
      if (delivery) return delivery;
      if (unresolved.length > 0) {
        const patch = this.#patch(id);
        const message = `Conflict markers were left in ${abridged(unresolved, LISTED).join(", ")}, so nothing was applied. The attempt is kept at ${patch}`;
        return this.#conclude(id, { status: "conflict", message, patch });
      }
      if (!base || !result || result === base.tree) return this.#conclude(id, { status: "applied", changed: [] });
      const destination = await this.enter(around.trees, { signal });
      const deliver = () => this.#deliver(id, [base.tree, result], destination, around.shares);
      return destination.workDir.whileLocked(deliver, signal).finally(() => removeSmallFolder(this.#staging(id)));
    });
  }

  /** The files of an open worktree that are not as the journal says. */
  async unrecordedChanges(id: string): Promise<string[]> {
    const { open, base } = this.#state(id);
    const { cwd } = this.#workDirOf(id);
    if (!open || !base || !statOf(cwd)) return [];
    return changedByOthers(cwd, { fingerprint: { head: base.commit, dirty: {} }, left: this.#run.state.writtenIn(id) });
  }

  reset(id: string): Promise<void> {
    return this.#queued(id, async () => void (await this.#renew(id)));
  }

  /** Saves and removes the open worktrees, unless they are to be kept. One that cannot be saved stays where it is. */
  async close(keep: boolean): Promise<void> {
    await Promise.all([...this.#queues.values()].map((queue) => queue.run(() => {})));
    const folder = worktreesFolder(this.#run.runFolder);
    const list = () => readdir(folder).catch(() => []);
    const sealed = keep ? [] : await Promise.allSettled((await list()).map((name) => this.seal(name)));
    // A person may open a kept worktree, and an edit in place must not reach its siblings.
    for (const { worktree } of keep ? this.#workDirs.values() : []) await worktree?.unlink().catch(() => {});
    await this.#folders.close();
    const saved = (await list()).filter((name) => !this.#state(name).open);
    await Promise.all(saved.map((name) => removeFolder(this.#checkout(name).folder)));
    for (const outcome of sealed) if (outcome.status === "rejected") throw outcome.reason;
    if ((await list()).length === 0) await rm(folder, { recursive: true, force: true });
  }

  async #open(
    { id, group, resolves }: Tree,
    around: Destination,
    { signal, onlyCommits }: Entering,
  ): Promise<Destination> {
    let state = this.#state(id);
    const outdated = state.base && state.lineage !== around.lineage;
    // A patch that did not apply comes back with its worktree, as work that is reused still counts on it.
    if (outdated || state.delivery?.status === "applied") state = await this.#renew(id);
    const checkout = this.#checkout(id);
    const workDir = this.#workDirs.get(id) ?? this.#workDirOf(id);
    if (state.open && !statOf(checkout.folder)) throw new UnusableWorktree(this.#lossMessage(id));
    if (state.open && !this.#workDirs.has(id)) await this.#folders.repositories.repair(checkout.folder);
    if (!state.open) {
      const base = state.base ?? (await this.#snapshot(group, state.generation, around, signal));
      const { generation, partlyDelivered, result = base.tree, head = base.commit, openedAt = Date.now() } = state;
      const together = (this.#opening.get(group) ?? 0) > 1 ? "begin" : "if begun";
      const sharing = onlyCommits && this.#mounting ? together : "never";
      const filled = await this.#folders.fill(id, { base, result, head, source: around, sharing });
      await mkdir(workDir.cwd, { recursive: true });
      const marked = resolves && !state.base ? await this.#mergeWithMarkers(resolves, id, workDir) : state.marked;
      const origin = { source: around.root, openedAt, lineage: around.lineage };
      this.#setState(id, { generation, partlyDelivered, base, result, marked, ...origin, ...filled, open: true });
    }
    this.#workDirs.set(id, workDir);
    const lineage = `${around.lineage}/${id}:${state.generation}`;
    return { id, root: checkout.folder, workDir, worktree: workDir.worktree as OpenWorktree, lineage };
  }

  /** Gives a tree that no job enters the changes of a held one. */
  async #copy(held: string, id: string): Promise<void> {
    const { base, result } = this.#state(held);
    if (!base || !result) return;
    if (result !== base.tree) await this.#store.savePatch(base.tree, result, this.#patch(id));
    this.#setState(id, { ...this.#state(id), base, result });
  }

  /** Fills a resolver's new worktree with the changes that clashed. */
  async #mergeWithMarkers(clashed: string, id: string, workDir: WorkDir): Promise<Record<string, number>> {
    const { base, result = "" } = this.#state(clashed);
    const target = { root: await workDir.root(), cwd: workDir.real, staging: this.#staging(id) };
    try {
      await removeSmallFolder(target.staging);
      const differences = await this.#store.differences(base?.tree ?? "", result);
      const { changes, conflicts, marked } = await prepareDelivery(this.#store, differences, target);
      const others = conflicts.filter(({ path }) => !marked.has(path));
      const [problem] =
        others.length > 0 ? others : await commit(this.#run, changes, { tree: id, cwd: target.cwd }, {});
      if (problem)
        throw new UnusableWorktree(
          `Its conflict cannot be resolved: ${nameIn(target, problem.path)} ${problem.reason}.`,
        );
      return Object.fromEntries([...marked].map(([path, count]) => [nameIn(target, path), count]));
    } finally {
      await removeSmallFolder(target.staging);
    }
  }

  async #unresolved(id: string): Promise<string[]> {
    const { cwd } = this.#workDirOf(id);
    const unresolved: string[] = [];
    for (const [name, own] of Object.entries(this.#state(id).marked ?? {})) {
      if ((await countMarkers(join(cwd, name))) > own) unresolved.push(name);
    }
    return unresolved;
  }

  #workDirOf(id: string): WorkDir {
    const worktree = new OpenWorktree(id, this.#checkout(id), this.#run.state, this.#store, this.#mounting);
    return new WorkDir(join(worktree.root, this.#cwdInTree), worktree);
  }

  get #cwdInTree(): string {
    return relative(this.#store.project.root, this.#run.project.real);
  }

  /**
   * A group's first snapshot serves it across resumes. Those that start anew in one process share a later one. It is
   * taken under the lock, so that it never holds half of a commit.
   */
  async #snapshot(group: string, generation: number, around: Destination, signal?: AbortSignal): Promise<Snapshot> {
    const { state } = this.#run;
    const key = digest(`${group} ${generation} ${around.lineage}`);
    const known = () => this.#snapshots.get(key) ?? state.snapshots.get(key);
    const take = async () => {
      const snapshot = await this.#folders.snapshot(around.root, around.id && (await this.#capture(around.id)).result);
      if (generation === 0) state.add({ event: "snapshot", key, snapshot });
      this.#snapshots.set(key, snapshot);
      return snapshot;
    };
    return known() ?? around.workDir.whileLocked(async () => known() ?? take(), signal);
  }

  /** Files that were written on purpose count even if git ignores them. */
  #capture(id: string): Promise<{ from: string; result: string }> {
    const written = [...this.#run.state.writtenIn(id).keys()].map((name) => join(this.#cwdInTree, name));
    const inTree = written.filter((path) => !isWithin("..", path) && !path.split("/").includes(".git"));
    return this.#folders.capture(id, this.#state(id) as TreeState & { base: Snapshot }, inTree);
  }

  async #seal(id: string, keepFolder = false): Promise<TreeState> {
    const state = this.#state(id);
    if (!state.open || !state.base) return state;
    const { folder } = this.#checkout(id);
    const patch = this.#patch(id);
    if (!statOf(folder)) {
      await this.#store.savePatch(state.base.tree, state.result ?? state.base.tree, patch);
      this.#workDirs.delete(id);
      return this.#setState(id, {
        ...state,
        open: false,
        delivery: { status: "conflict", message: this.#lossMessage(id), patch },
      });
    }
    const { from, result } = await this.#capture(id);
    const base = from === state.base.tree ? state.base : { ...state.base, tree: from, exact: undefined };
    if (result !== from) await this.#store.savePatch(from, result, patch);
    if (keepFolder) return { ...state, base, result };
    await this.#store.absorb(folder);
    const hasMoved =
      (await readFile(join(folder, ".git/HEAD"), "utf8").catch(() => base.commit)).trim() !== base.commit;
    const head = hasMoved ? await headOf(folder).catch(() => undefined) : undefined;
    const unresolved = state.marked && (await this.#unresolved(id));
    const sealed = this.#setState(id, { ...state, open: false, base, result, head, unresolved, ignored: undefined });
    this.#workDirs.delete(id);
    await this.#folders.release(id, state);
    return sealed;
  }

  async #renew(id: string): Promise<TreeState> {
    return this.#setState(id, { generation: (await this.#seal(id)).generation + 1 });
  }

  async #deliver(id: string, [from, to]: [string, string], into: Destination, shares: Placement["shares"]) {
    const { root, workDir } = into;
    const target = { root, cwd: workDir.real, staging: this.#staging(id) };
    await removeSmallFolder(target.staging);
    const differences = await this.#store.differences(from, to);
    const { changes, conflicts, marked } = await prepareDelivery(this.#store, differences, target);
    for (const { path } of changes.files) {
      const owner = workDir.otherOwner(shares, nameIn(target, path));
      if (owner) conflicts.push({ path, reason: `has come to belong to ${owner}` });
    }
    // Delivering again skips the changes that are in the tree, but would repeat a new file that has been moved since.
    const earlier = new Set(this.#state(id).deliveredFiles);
    const gone = changes.files.filter((file) => file.from === null && earlier.has(nameIn(target, file.path)));
    for (const { path } of gone) conflicts.push({ path, reason: "was moved or removed after a crash" });
    const problems =
      conflicts.length > 0
        ? conflicts
        : await commit(this.#run, changes, { tree: into.id, cwd: target.cwd }, { delivers: id });
    const { delivery, partlyDelivered: partial } = this.#state(id);
    if (delivery?.status === "applied") {
      workDir.claim(shares, delivery.changed);
      return delivery;
    }
    const patch = this.#patch(id);
    const reasons = abridged(
      problems.map(({ path, reason }) => `${nameIn(target, path)} ${reason}`),
      LISTED,
    );
    const outcome = partial
      ? `Only some of its changes were applied. ${SET_ASIDE_NOTE}`
      : "None of its changes were applied";
    const message = `${outcome}. Since its worktree was made, ${reasons.join("; ")}. Its patch is kept at ${patch}`;
    const clashes = [...marked.keys()].map((path) => nameIn(target, path));
    // A write set, such as a resolver's, cannot reach outside the working directory.
    const isResolvable =
      !partial && clashes.length === problems.length && !clashes.some((name) => isWithin("..", name));
    return this.#conclude(id, {
      status: "conflict",
      message,
      patch,
      ...(partial && { partial }),
      ...(isResolvable && { clashes }),
    });
  }

  #conclude(id: string, delivery: Delivery): Delivery {
    this.#setState(id, { ...this.#state(id), delivery });
    return delivery;
  }

  #lossMessage(id: string): string {
    return `Its worktree, ${this.#checkout(id).folder}, was removed before its changes could be saved.`;
  }

  #state(id: string): TreeState {
    return this.#run.state.tree(id);
  }

  #setState(id: string, state: TreeState): TreeState {
    this.#run.state.add({ event: "worktree", id, state }, true);
    return state;
  }

  #checkout(id: string): Checkout {
    return this.#folders.checkoutOf(id);
  }

  #staging(id: string): string {
    return join(this.#run.runFolder, "trees", `${id}.staging`);
  }

  #patch(id: string): string {
    return join(this.#run.runFolder, "patches", `${id}-${this.#state(id).generation + 1}.patch`);
  }

  #queued<T>(id: string, task: () => Promise<T>): Promise<T> {
    const queue = this.#queues.get(id) ?? new Semaphore();
    this.#queues.set(id, queue);
    return queue.run(task);
  }
}
