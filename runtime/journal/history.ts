import type { Plan } from "../../ir/plan/plan.ts";
import { type Delivered, type Outcome, sumUsage, type Usage } from "../contracts/job.ts";
import type { WorkspaceEntry } from "../contracts/workspace-log.ts";
import type { Ending } from "../interpreter/state.ts";
import type { Begin, Entry, Forgot, Header, Started } from "./entries.ts";

/** One execution of one job, over however many processes it took. */
export interface Attempt {
  started: Started;
  id: string;
  phase: string;
  /** The last process that worked on it, counted from 1. */
  process: number;
  usage?: Usage;
  changed?: string[];
  /** It started a program that could act without a commit, also outside the project. */
  unconfined?: true;
  outcome?: Outcome;
  endedAt?: number;
  /** Why it may no longer be reused. */
  forgotten?: string;
}

/** What a journal's entries add up to. A live run and a reader fold them in the same way. */
export class History {
  readonly header: Header;
  attempts: Attempt[] = [];
  deliveries = new Map<string, Delivered>();
  /** How many processes have taken the run up. */
  processes = 0;
  end: Extract<Entry, { type: "end" }> | undefined;
  agents = 0;
  cost = 0;
  effortUsage?: Usage;
  keepsPatch = false;
  /** Attempts that may have written and were then forgotten, each with how many attempts had started by then. */
  redoneWrites: { attemptId: number; started: number }[] = [];
  /** The plan or some result has changed, so work may have another position than it had. */
  mayHaveMoved = false;
  /** The entries from which the workspace rebuilds its state. */
  workspace: WorkspaceEntry[] = [];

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

  /** A copy with more entries, for looking ahead. This history stays as it is. */
  after(entries: (Begin | Forgot)[]): History {
    const copy = Object.assign(new History(this.header), this);
    copy.#current = this.#current;
    copy.attempts = this.attempts.map((attempt) => ({ ...attempt }));
    copy.deliveries = new Map(this.deliveries);
    copy.workspace = [...this.workspace];
    copy.redoneWrites = [...this.redoneWrites];
    for (const entry of entries) copy.apply(entry);
    return copy;
  }

  apply(entry: Entry): void {
    switch (entry.type) {
      case "begin":
        this.#begin(entry);
        break;
      case "started":
        this.attempts.push({ started: entry, id: entry.id, phase: entry.phase, process: this.processes });
        if (entry.form === "prompt") this.agents++;
        for (const tree of entry.trees ?? []) this.deliveries.delete(tree);
        break;
      case "continued":
        Object.assign(this.attempt(entry.attemptId), {
          process: this.processes,
          outcome: undefined,
          endedAt: undefined,
        });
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
        this.deliveries.set(entry.tree, entry.delivery);
        this.keepsPatch ||= entry.delivery.status !== "applied" && entry.delivery.patch !== undefined;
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
    this.mayHaveMoved ||=
      before !== undefined && (plan !== before.plan || JSON.stringify(entry.routes) !== JSON.stringify(before.routes));
    this.#current = { ...entry, plan };
    this.processes++;
    this.end = undefined;
    this.workspace.push({ type: "workspace", event: "files", fingerprint: entry.files });
  }

  #forget({ attemptIds, trees, why }: Forgot): void {
    for (const attemptId of attemptIds) {
      const attempt = this.attempt(attemptId);
      attempt.forgotten = why;
      if (attempt.started.writer) this.redoneWrites.push({ attemptId, started: this.attempts.length });
    }
    for (const tree of trees) this.deliveries.delete(tree);
    this.mayHaveMoved = true;
  }

  #reopen(attempt: Attempt): void {
    attempt.outcome = { status: "interrupted", sessionFile: attempt.outcome?.sessionFile };
    for (const tree of attempt.started.trees ?? []) this.deliveries.delete(tree);
  }

  #ended({ attemptId, at, outcome }: Extract<Entry, { type: "ended" }>): void {
    const attempt = this.attempt(attemptId);
    attempt.outcome = outcome;
    attempt.endedAt = at;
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
    if (entry.event === "unconfined") this.attempt(entry.attempt).unconfined = true;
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

/** How the interpreter knows what an attempt may have written. */
export function writeOf({ started: { attemptId, writer } }: Attempt): Pick<Ending, "writeId" | "lastWrite"> {
  return { writeId: String(attemptId), lastWrite: writer && attemptId };
}
