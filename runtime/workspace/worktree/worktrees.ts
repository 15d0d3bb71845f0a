import { mkdir, readdir, rm } from "node:fs/promises";
import { join, relative } from "node:path";
import { digest } from "../../../ir/common/json.ts";
import { abridged } from "../../../ir/common/suggest.ts";
import type { Placement, Share, Tree } from "../../contracts/job.ts";
import type { Delivery } from "../../contracts/workspace.ts";
import { type Bytes, removeFolder, toBytes, toText } from "../system/files.ts";
import { findRepository } from "../system/git.ts";
import { isWithin, statOf } from "../system/paths.ts";
import { Queue } from "../system/queue.ts";
import { WorkDir } from "../tree/work-dir.ts";
import { applyIntent, type Conflict, type Intent, prepare } from "./delivery.ts";
import { Ledger, type TreeState } from "./ledger.ts";
import { type Checkout, ObjectStore, type Snapshot } from "./object-store.ts";
import { Spares } from "./spares.ts";

/** Where a worktree's changes go: the project's working tree, or the worktree around it. */
interface Destination {
  id?: string;
  root: string;
  workDir: WorkDir;
  lineage: string;
}

export const worktreesFolder = (run: string) => join(run, "worktrees");
const LISTED = 10;

/** The life of each worktree: opened from a snapshot, sealed into a patch, delivered. */
export class Worktrees {
  readonly #project: WorkDir;
  readonly #run: string;
  readonly #store: ObjectStore;
  readonly #ledger: Ledger;
  readonly #spares: Spares;
  readonly #workDirs = new Map<string, WorkDir>();
  readonly #snapshots = new Map<string, Snapshot>();
  /** One for each worktree, and one for each destination, so that no snapshot sees half a delivery. */
  readonly #queues = new Map<string, Queue>();

  private constructor(project: WorkDir, run: string, store: ObjectStore) {
    this.#project = project;
    this.#run = run;
    this.#store = store;
    this.#ledger = new Ledger(run);
    this.#spares = new Spares(store);
  }

  static async open(project: WorkDir, run: string): Promise<Worktrees> {
    return new Worktrees(project, run, await ObjectStore.open(await findRepository(project.cwd), run));
  }

  async enter(trees: Tree[]): Promise<Destination> {
    const tree = trees.at(-1);
    if (!tree) return { root: this.#store.project.root, workDir: this.#project, lineage: "" };
    return this.#queued(tree.id, async () => this.#open(tree, await this.enter(trees.slice(0, -1))));
  }

  noteWrite(id: string, path: string): void {
    const { folder } = this.#checkout(id);
    const name = relative(folder, path);
    if (isWithin(folder, path) && !name.split("/").includes(".git")) this.#ledger.addWritten(id, [toBytes(name)]);
  }

  seal(id: string): Promise<string | undefined> {
    return this.#queued(id, async () => {
      const state = await this.#seal(id);
      return state.result === state.base?.tree ? undefined : this.#patch(id, state);
    });
  }

  deliver(
    id: string,
    around: Pick<Placement, "trees" | "shares">,
    onIntent: (paths: string[]) => void,
  ): Promise<Delivery> {
    return this.#queued(id, async () => {
      const state = await this.#seal(id);
      const { base, result, delivery } = state;
      if (delivery) return delivery;
      if (!base || !result || result === base.tree)
        return this.#conclude(id, state, { status: "applied", changed: [] });
      const destination = await this.enter(around.trees);
      return this.#queued(`into ${destination.id}`, async () => {
        if (state.intent) return this.#finish(id, state, state.intent);
        const { intent, conflicts } = await this.#prepare(id, base.tree, result, destination);
        if (conflicts.length === 0) conflicts.push(...claimAll(destination.workDir, around.shares, intent));
        if (conflicts.length > 0)
          return this.#conflict(id, state, "None of its changes were applied", conflicts, intent);
        onIntent(intent.steps.map(({ path }) => nameIn(intent, path)));
        if (destination.id)
          this.#ledger.addWritten(
            destination.id,
            intent.steps.map(({ path }) => path),
          );
        return this.#finish(id, this.#ledger.setState(id, { ...state, intent }), intent);
      });
    });
  }

  reset(id: string): Promise<void> {
    return this.#queued(id, async () => void (await this.#renew(id)));
  }

  /** One that cannot be saved stays where it is. */
  async close(): Promise<void> {
    await Promise.all([...this.#queues.values()].map((queue) => queue.run(async () => {})));
    const list = () => readdir(worktreesFolder(this.#run)).catch(() => []);
    const sealed = await Promise.allSettled((await list()).map((name) => this.seal(name)));
    this.#spares.forget();
    const saved = (await list()).filter((name) => !this.#ledger.state(name).open);
    await Promise.all(saved.map((name) => removeFolder(this.#checkout(name).folder)));
    for (const outcome of sealed) if (outcome.status === "rejected") throw outcome.reason;
    await rm(worktreesFolder(this.#run), { recursive: true, force: true });
  }

  async #open({ id, group }: Tree, around: Destination): Promise<Destination> {
    let state = this.#ledger.state(id);
    const outdated = state.base && state.lineage !== around.lineage;
    // A patch that did not apply comes back with its worktree, as work that is reused still counts on it.
    if (outdated || state.delivery?.status === "applied" || state.intent) state = await this.#renew(id);
    const checkout = this.#checkout(id);
    const workDir = this.#workDirs.get(id) ?? this.#workDirOf(checkout.folder);
    if (!state.open || !statOf(checkout.folder)) {
      const base = state.base ?? (await this.#snapshot(group, state.generation, around));
      const result = state.result ?? base.tree;
      state = this.#ledger.setState(id, { generation: state.generation, base, result, lineage: around.lineage });
      await Promise.all([checkout.folder, `${checkout.index}.lock`].map(removeFolder));
      if (!(await this.#spares.take(checkout))) await rm(checkout.index, { force: true });
      await this.#store.checkOut(checkout, base, result);
      await mkdir(workDir.cwd, { recursive: true });
      this.#ledger.setState(id, { ...state, open: true });
    }
    this.#workDirs.set(id, workDir);
    return { id, root: checkout.folder, workDir, lineage: `${around.lineage}/${id}:${state.generation}` };
  }

  #workDirOf(root: string): WorkDir {
    const project = this.#store.project.root;
    return new WorkDir(join(root, relative(project, this.#project.real)), { root, project });
  }

  /** A group's first snapshot serves it across resumes. Those that start anew in one process share a later one. */
  #snapshot(group: string, generation: number, around: Destination): Promise<Snapshot> {
    const key = digest(`${group} ${generation} ${around.lineage}`);
    return this.#queued(`into ${around.id}`, async () => {
      const known = this.#snapshots.get(key) ?? this.#ledger.snapshot(key);
      if (known) return known;
      const outer = around.id && this.#ledger.state(around.id).base;
      const snapshot = await (around.id && outer
        ? this.#store.commit(await this.#capture(around.id), outer.commit)
        : this.#store.snapshot());
      this.#snapshots.set(key, snapshot);
      return generation === 0 ? this.#ledger.setSnapshot(key, snapshot) : snapshot;
    });
  }

  #capture(id: string): Promise<string> {
    return this.#store.capture(this.#checkout(id), this.#ledger.state(id).result ?? "", this.#ledger.written(id));
  }

  async #seal(id: string): Promise<TreeState> {
    const state = this.#ledger.state(id);
    if (!state.open || !state.base) return state;
    const { folder } = this.#checkout(id);
    const lost = !statOf(folder);
    const result = lost ? (state.result ?? state.base.tree) : await this.#capture(id);
    const patch = this.#patch(id, state);
    if (lost || result !== state.base.tree) await this.#store.savePatch(state.base.tree, result, patch);
    const message = `Its worktree, ${folder}, was removed before its changes could be saved.`;
    const delivery: Delivery | undefined = lost ? { status: "conflict", message, patch } : undefined;
    const sealed = this.#ledger.setState(id, { ...state, open: false, result, delivery });
    this.#workDirs.delete(id);
    if (!lost) await this.#spares.give(this.#checkout(id));
    return sealed;
  }

  async #renew(id: string): Promise<TreeState> {
    const { generation, intent } = await this.#seal(id);
    if (intent && statOf(intent.root)) await applyIntent(intent);
    this.#ledger.clearWritten(id);
    return this.#ledger.setState(id, { generation: generation + 1 });
  }

  async #prepare(id: string, from: string, to: string, { root, workDir }: Destination) {
    const staging = this.#ledger.path(`${id}.staging`);
    await rm(staging, { recursive: true, force: true });
    const destination = { root, cwd: workDir.real, staging, algorithm: this.#store.project.algorithm };
    return prepare(this.#store, await this.#store.differences(from, to), destination);
  }

  async #finish(id: string, state: TreeState, intent: Intent): Promise<Delivery> {
    const conflicts = await applyIntent(intent);
    if (conflicts.length > 0)
      return this.#conflict(id, state, "Only some of its changes were applied", conflicts, intent);
    return this.#conclude(id, state, {
      status: "applied",
      changed: intent.steps.map(({ path }) => nameIn(intent, path)),
    });
  }

  #conflict(id: string, state: TreeState, outcome: string, conflicts: Conflict[], intent: Intent): Promise<Delivery> {
    const patch = this.#patch(id, state);
    const reasons = conflicts.map(({ path, reason }) => `${nameIn(intent, path)} ${reason}`);
    const message = `${outcome}. Since its worktree was made, ${abridged(reasons, LISTED).join("; ")}. Its patch is kept at ${patch}`;
    return this.#conclude(id, state, { status: "conflict", message, patch });
  }

  async #conclude(id: string, state: TreeState, delivery: Delivery): Promise<Delivery> {
    this.#ledger.setState(id, { ...state, intent: undefined, delivery });
    await rm(this.#ledger.path(`${id}.staging`), { recursive: true, force: true });
    return delivery;
  }

  #checkout(id: string): Checkout {
    return { folder: join(worktreesFolder(this.#run), id), index: this.#ledger.path(`${id}.index`) };
  }

  #patch(id: string, { generation }: TreeState): string {
    return join(this.#run, "patches", `${id}-${generation + 1}.patch`);
  }

  #queued<T>(key: string, task: () => Promise<T>): Promise<T> {
    const queue = this.#queues.get(key) ?? new Queue();
    this.#queues.set(key, queue);
    return queue.run(task);
  }
}

/** Gives the first file that a sibling owns, if there is one. */
function claimAll(workDir: WorkDir, shares: Share[], intent: Intent): Conflict[] {
  for (const { path } of intent.steps) {
    const otherOwner = workDir.claim(shares, [nameIn(intent, path)]);
    if (otherOwner) return [{ path, reason: `has come to belong to ${otherOwner.owner}` }];
  }
  return [];
}

function nameIn({ root, cwd }: Intent, path: Bytes): string {
  return relative(cwd, join(root, toText(path)));
}
