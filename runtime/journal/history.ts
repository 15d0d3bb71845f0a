import type { Plan } from "../../ir/plan/plan.ts";
import type { ToolRead } from "../contracts/children.ts";
import { type Delivered, sumUsage, type Usage } from "../contracts/job.ts";
import type { WorkspaceEntry } from "../contracts/workspace-log.ts";
import { type Attempt, changesLeftBy, hasChanged } from "./attempt.ts";
import type { Answered, Begin, Delivery, Entry, Forgot, Header, Reopened, Started } from "./entries.ts";

/** What a journal's entries add up to. A live run and a reader fold them in the same way. */
export class History {
  readonly header: Header;
  attempts: Attempt[] = [];
  deliveries = new Map<string, Delivered>();
  /** The worktrees through which each `apply` item, by its id, has changed files. */
  applied = new Map<string, string[]>();
  /** By the question's id. */
  answers = new Map<string, Answered>();
  /** How many processes have taken the run up. */
  processes = 0;
  end: Extract<Entry, { type: "end" }> | undefined;
  agents = 0;
  cost = 0;
  effortUsage?: Usage;
  keepsPatch = false;
  /** Goes up by one whenever an attempt starts or goes on. */
  clock = 0;
  /** Attempts that may write, and were forgotten or reopened `at` a later time. `redone`: their changes are made again. */
  withdrawn: { tick: number; at: number; redone: boolean }[] = [];
  /** The routes of earlier processes, where they differ from the latest one's. */
  earlierRoutes: Begin["routes"][] = [];
  /** The plan or some result has changed, so work may have another position than it had. */
  mayHaveMoved = false;
  /** The entries from which the workspace rebuilds its state. */
  workspace: WorkspaceEntry[] = [];

  #lastWriters = new Map<string, Attempt>();
  /** The ids of the attempts in each worktree, and in those inside it. */
  #byTree = new Map<string, number[]>();
  #sources = new Map<string, string>();
  #current: (Begin & { plan: Plan }) | undefined;

  constructor(header: Header) {
    this.header = header;
  }

  /** What the latest process began with. */
  get current(): Begin & { plan: Plan } {
    if (!this.#current) throw new Error("The run has not begun.");
    return this.#current;
  }

  get usage(): Usage {
    return sumUsage([this.effortUsage, ...this.attempts.map(({ usage }) => usage)]);
  }

  attempt(attemptId: number): Attempt {
    const attempt = this.attempts[attemptId];
    if (!attempt) throw new Error(`it names attempt ${attemptId}, which never started`);
    return attempt;
  }

  /** Those that are not forgotten. */
  attemptsIn(tree: string): Attempt[] {
    return (this.#byTree.get(tree) ?? []).map((id) => this.attempt(id)).filter(({ forgotten }) => !forgotten);
  }

  /** A copy with more entries, for looking ahead. This history stays as it is. */
  after(entries: (Begin | Forgot | Reopened)[]): History {
    const copy = Object.assign(new History(this.header), this);
    copy.#current = this.#current;
    copy.#byTree = this.#byTree;
    copy.attempts = this.attempts.map((attempt) => ({ ...attempt }));
    copy.deliveries = new Map(this.deliveries);
    copy.answers = new Map(this.answers);
    copy.workspace = [...this.workspace];
    copy.withdrawn = [...this.withdrawn];
    for (const entry of entries) copy.apply(entry);
    return copy;
  }

  apply(entry: Entry): void {
    // A resume may die between these and its `begin`, and the run's old status is no longer true after them.
    if (entry.type === "forgot" || entry.type === "reopened") this.end = undefined;
    switch (entry.type) {
      case "begin":
        this.#begin(entry);
        break;
      case "started":
        this.#start(entry);
        break;
      case "continued":
        this.#continue(this.attempt(entry.attemptId), entry.route);
        break;
      case "read":
        this.#read(this.attempt(entry.attemptId), entry.read);
        break;
      case "turn":
        this.#spend(entry.attemptId, sumUsage([this.attempt(entry.attemptId).usage, entry.usage]));
        break;
      case "effort":
        this.effortUsage = sumUsage([this.effortUsage, entry.usage]);
        this.cost += entry.usage.cost;
        break;
      case "reopened":
        for (const attemptId of entry.attemptIds) this.#reopen(this.attempt(attemptId));
        break;
      case "workspace":
        this.#workspace(entry);
        break;
      case "ended":
        this.#ended(entry);
        break;
      case "moved":
        Object.assign(this.attempt(entry.attemptId), { id: entry.id, phase: entry.phase });
        break;
      case "forgot":
        this.#forget(entry);
        break;
      case "delivered":
        this.#delivered(entry);
        break;
      case "answered":
        this.answers.set(entry.id, entry);
        break;
      case "end":
        this.end = entry;
        if (entry.files !== undefined)
          this.workspace.push({ type: "workspace", event: "files", fingerprint: entry.files });
        break;
      default:
        throw new Error(`an entry of type "${(entry as Entry).type}" does not belong there`);
    }
  }

  #begin(entry: Begin): void {
    const plan = entry.plan ?? this.#current?.plan;
    if (!plan) throw new Error("it has no plan");
    const before = this.#current;
    this.mayHaveMoved ||= before !== undefined && plan !== before.plan;
    if (before && JSON.stringify(entry.routes) !== JSON.stringify(before.routes))
      this.earlierRoutes = [before.routes, ...this.earlierRoutes];
    this.#current = { ...entry, plan };
    this.processes++;
    this.end = undefined;
    this.workspace.push({ type: "workspace", event: "files", fingerprint: entry.files });
  }

  #start(started: Started): void {
    const { attemptId, id, phase, route, trees = [], cachedReads: reads } = started;
    const attempt: Attempt = { started, id, phase, route, reads, process: this.processes, tick: ++this.clock };
    this.attempts.push(attempt);
    if (started.writer && trees.length === 0) {
      const earlier = this.#lastWriters.get(id);
      attempt.replaced = earlier && changesLeftBy(earlier);
      this.#lastWriters.set(id, attempt);
    }
    if (started.form === "prompt" && !reads) this.agents++;
    for (const tree of trees) {
      this.deliveries.delete(tree);
      const ids = this.#byTree.get(tree) ?? [];
      this.#byTree.set(tree, ids);
      ids.push(attemptId);
    }
  }

  #continue(attempt: Attempt, route = attempt.route): void {
    Object.assign(attempt, {
      process: this.processes,
      tick: ++this.clock,
      route,
      outcome: undefined,
      endedAt: undefined,
    });
  }

  #read(attempt: Attempt, read: ToolRead): void {
    attempt.reads ??= [];
    attempt.reads.push(read);
  }

  #withdraw({ started, tick }: Attempt, redone: boolean): void {
    if (started.writer) this.withdrawn.push({ tick, at: this.clock, redone });
  }

  #forget({ attemptIds, trees, answers = [], why }: Forgot): void {
    for (const id of answers) this.answers.delete(id);
    for (const attemptId of attemptIds) {
      const attempt = this.attempt(attemptId);
      attempt.forgotten = why;
      this.#withdraw(attempt, hasChanged(attempt));
    }
    for (const tree of trees) this.deliveries.delete(tree);
    this.mayHaveMoved = true;
  }

  #delivered({ tree, delivery, source, appliedBy }: Delivery): void {
    this.deliveries.set(tree, delivery);
    if (source) this.#sources.set(tree, source);
    this.keepsPatch ||= (delivery.status === "conflict" || delivery.status === "kept") && delivery.patch !== undefined;
    if (delivery.status !== "applied") return;
    if (appliedBy) this.applied.set(appliedBy, [...(this.applied.get(appliedBy) ?? []), tree]);
    for (let from: string | undefined = tree; from; from = this.#sources.get(from))
      for (const attempt of this.attemptsIn(from)) attempt.deliveredFrom = [...(attempt.deliveredFrom ?? []), from];
  }

  #reopen(attempt: Attempt): void {
    attempt.outcome = { status: "interrupted", sessionFile: attempt.outcome?.sessionFile };
    for (const tree of attempt.started.trees ?? []) this.deliveries.delete(tree);
    attempt.reopenings = (attempt.reopenings ?? 0) + 1;
    this.#withdraw(attempt, false);
    this.mayHaveMoved = true;
  }

  #ended({ attemptId, at, outcome }: Extract<Entry, { type: "ended" }>): void {
    const attempt = this.attempt(attemptId);
    attempt.outcome = outcome;
    attempt.endedAt = at;
    if (outcome.status !== "interrupted") attempt.changesUnknown = outcome.changesUnknown;
    if (outcome.usage) this.#spend(attemptId, outcome.usage);
    if (outcome.changed) this.#changed(attempt, outcome.changed);
  }

  #spend(attemptId: number, total: Usage): void {
    const attempt = this.attempt(attemptId);
    this.cost += total.cost - (attempt.usage?.cost ?? 0);
    attempt.usage = total;
  }

  #workspace(entry: WorkspaceEntry): void {
    this.workspace.push(entry);
    if (entry.event === "unconfined")
      Object.assign(this.attempt(entry.attempt), { unconfined: true, changesUnknown: true });
    else if (entry.event === "changed" && entry.attempt !== undefined)
      this.#changed(this.attempt(entry.attempt), Object.keys(entry.files));
    // A delivery that format 1 left half made is made again.
    else if (entry.event === "worktree" && entry.state.partlyDelivered && !entry.state.delivery)
      this.deliveries.delete(entry.id);
  }

  #changed(attempt: Attempt, paths: string[]): void {
    for (const path of paths) {
      attempt.changed ??= [];
      attempt.changed.push(path);
    }
  }
}
