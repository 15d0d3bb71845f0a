// What the workspace's journal entries add up to. A live run and a resume fold them in the same way.
import type { Json } from "../../../ir/common/json.ts";
import type {
  Intent,
  Snapshot,
  TreeState,
  Version,
  WorkspaceEvent,
  WorkspaceLog,
} from "../../contracts/workspace-log.ts";
import { nameIn } from "../system/files.ts";
import { Pause } from "../system/pause.ts";

type Event<Name> = Extract<WorkspaceEvent, { event: Name }>;

/** What one attempt at a job has seen and done, over however many processes it took. */
export class AttemptState {
  enteredAt: number | undefined;
  /** The version of each file that its agent last read or wrote. */
  readonly seen = new Map<string, Version>();
  /** Files that it was refused because they had changed, and has not read or written since. */
  readonly stale = new Set<string>();
  readonly changed = new Set<string>();
  /** Those of its finished commits, and of its unconfined shells that changed files. */
  readonly receipts: Json[] = [];
  /** An unconfined program has started, and what it changed is not recorded yet. */
  unobserved: Event<"unconfined"> | undefined;
  /** Some of its changes are recorded already. */
  hasUnobservedChanges = false;
  changesUnknown = false;
  /** One of its commits could be neither finished nor wholly undone. */
  partial = false;
}

export class WorkspaceState {
  /** The commits that have begun and not ended. */
  readonly openCommits = new Map<string, { staging: Event<"staging">; intent?: Intent }>();
  /** The last commit in each tree, whose backups a crash may have left behind. */
  readonly lastCommits = new Map<string | undefined, Event<"staging">>();
  readonly leftovers: Event<"leftovers">[] = [];
  readonly snapshots = new Map<string, Snapshot>();
  /** The project's files when they were last noted, and the version that the run left of each that it changed since. */
  files: { fingerprint?: Json; left: Map<string, Version> } = { left: new Map() };
  imported = false;
  readonly #log: WorkspaceLog;
  readonly #attempts = new Map<number, AttemptState>();
  readonly #trees = new Map<string, TreeState>();
  readonly #written = new Map<string, Map<string, Version>>();

  constructor(log: WorkspaceLog) {
    this.#log = log;
    for (const entry of log.entries) this.#apply(entry);
  }

  /** Nothing may happen that the journal does not hold, so a failure to write it pauses the run. */
  add(event: WorkspaceEvent, durable = false): void {
    try {
      this.#log.append({ type: "workspace", ...event }, durable);
    } catch (error) {
      throw new Pause((error as Error).message);
    }
    this.#apply(event);
  }

  attempt(id: number): AttemptState {
    const attempt = this.#attempts.get(id) ?? new AttemptState();
    this.#attempts.set(id, attempt);
    return attempt;
  }

  /** The unconfined programs that were running when their process died. */
  get unobserved(): Event<"unconfined">[] {
    return [...this.#attempts.values()].flatMap(({ unobserved }) => unobserved ?? []);
  }

  tree(id: string): TreeState {
    return this.#trees.get(id) ?? { generation: 0 };
  }

  /** The files that were changed in a worktree since it last started anew, with the version that was left. */
  writtenIn(tree: string): Map<string, Version> {
    const written = this.#written.get(tree) ?? new Map();
    this.#written.set(tree, written);
    return written;
  }

  #apply(entry: WorkspaceEvent): unknown {
    switch (entry.event) {
      case "files":
        return Object.assign(this.files, { fingerprint: entry.fingerprint, left: new Map() });
      case "entered":
        return Object.assign(this.attempt(entry.attempt), { enteredAt: entry.at });
      case "read":
        this.attempt(entry.attempt).stale.delete(entry.path);
        return this.attempt(entry.attempt).seen.set(entry.path, entry.version);
      case "stale":
        return entry.paths.map((path) => this.attempt(entry.attempt).stale.add(path));
      case "unconfined":
      case "observed":
        return this.#unconfined(entry);
      case "staging":
        this.lastCommits.set(entry.tree, entry);
        return this.openCommits.set(entry.commit, { staging: entry });
      case "intent":
        return Object.assign(this.openCommits.get(entry.commit) ?? {}, { intent: entry });
      case "changed":
        return this.#changed(entry);
      case "undone":
        return this.openCommits.delete(entry.commit);
      case "leftovers":
        return this.leftovers.push(entry);
      case "worktree":
        if (entry.state.generation !== this.tree(entry.id).generation) this.#written.delete(entry.id);
        return this.#trees.set(entry.id, entry.state);
      case "snapshot":
        return this.snapshots.set(entry.key, entry.snapshot);
      case "imported":
        return Object.assign(this, { imported: true });
    }
  }

  #unconfined(entry: Event<"unconfined" | "observed">): void {
    const attempt = this.attempt(entry.attempt);
    attempt.changesUnknown ||= entry.event === "observed" ? entry.unknown === true : attempt.unobserved !== undefined;
    attempt.hasUnobservedChanges = false;
    attempt.unobserved = entry.event === "unconfined" ? entry : undefined;
    if (entry.event === "observed" && entry.receipt !== undefined) attempt.receipts.push(entry.receipt);
  }

  #changed({ attempt: id, tree, files, commit = "", partial }: Event<"changed">): void {
    const { intent } = this.openCommits.get(commit) ?? {};
    const attempt = id === undefined ? undefined : this.attempt(id);
    this.openCommits.delete(commit);
    for (const [path, version] of Object.entries(files)) {
      (tree === undefined ? this.files.left : this.writtenIn(tree)).set(path, version);
      attempt?.changed.add(path);
      attempt?.stale.delete(path);
      if (intent) attempt?.seen.set(path, version);
    }
    for (const step of intent?.steps ?? []) if (step.unread) attempt?.seen.delete(nameIn(intent as Intent, step.path));
    if (attempt?.unobserved && !intent) attempt.hasUnobservedChanges = true;
    if (attempt && partial) attempt.partial = true;
    if (intent?.receipt !== undefined) attempt?.receipts.push(intent.receipt);
    if (intent?.delivers === undefined) return;
    const delivery = { status: "applied" as const, changed: Object.keys(files) };
    this.#trees.set(intent.delivers, {
      ...this.tree(intent.delivers),
      ...(partial ? { partlyDelivered: true, deliveredFiles: delivery.changed } : { delivery }),
    });
  }
}
