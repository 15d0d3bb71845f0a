import type { Json } from "../../ir/common/json.ts";
import type { Plan } from "../../ir/plan/plan.ts";
import { type Outcome, sumUsage, type Usage } from "../contracts/job.ts";
import type { Delivered } from "../interpreter/state.ts";
import type { Entry, Header, Session, Started } from "./entries.ts";

/** One execution of one job, over however many processes it took. */
export interface Attempt {
  started: Started;
  id: string;
  phase: string;
  /** The last session that worked on it. */
  session: number;
  usage?: Usage;
  changed?: string[];
  outcome?: Outcome;
  endedAt?: number;
  /** Why it no longer stands for its job. */
  forgotten?: string;
}

/** What a journal's entries add up to. A live run and a reader fold them in the same way. */
export class History {
  readonly header: Header;
  readonly attempts: Attempt[] = [];
  readonly deliveries = new Map<string, Delivered>();
  sessions = 0;
  end: Extract<Entry, { type: "end" }> | undefined;
  agents = 0;
  cost = 0;
  keepsPatch = false;
  /** The plan or some result has changed, so work may stand at another position than it did. */
  shifted = false;
  /** The project's files when last seen, and the paths that the run has changed since. */
  files: { seen?: Json; changed: Set<string> } = { changed: new Set() };

  #session: (Session & { plan: Plan }) | undefined;

  constructor(header: Header) {
    this.header = header;
  }

  get session(): Session & { plan: Plan } {
    if (!this.#session) throw new Error("The run has not begun.");
    return this.#session;
  }

  get usage(): Usage {
    return sumUsage(this.attempts.map(({ usage }) => usage));
  }

  attempt(stamp: number): Attempt {
    const attempt = this.attempts[stamp];
    if (!attempt) throw new Error(`it names attempt ${stamp}, which never started`);
    return attempt;
  }

  apply(entry: Entry): void {
    switch (entry.type) {
      case "begin":
        this.#begin(entry);
        break;
      case "started":
        this.attempts.push({ started: entry, id: entry.id, phase: entry.phase, session: this.sessions });
        if (entry.form === "prompt") this.agents++;
        for (const tree of entry.trees ?? []) this.deliveries.delete(tree);
        break;
      case "continued":
        Object.assign(this.attempt(entry.stamp), { session: this.sessions, outcome: undefined, endedAt: undefined });
        break;
      case "turn":
        this.#spend(entry.stamp, sumUsage([this.attempt(entry.stamp).usage, entry.usage]));
        break;
      case "wrote":
        this.#changed(this.attempt(entry.stamp), [entry.path]);
        break;
      case "ended":
        this.#ended(entry);
        break;
      case "moved":
        Object.assign(this.attempt(entry.stamp), { id: entry.id, phase: entry.phase });
        break;
      case "forgot":
        for (const stamp of entry.stamps) this.attempt(stamp).forgotten = entry.why;
        for (const tree of entry.trees) this.deliveries.delete(tree);
        this.shifted = true;
        break;
      case "delivering":
        for (const path of entry.paths) this.files.changed.add(path);
        break;
      case "delivered":
        this.deliveries.set(entry.tree, entry.delivery);
        this.keepsPatch ||= entry.delivery.status !== "applied" && entry.delivery.patch !== undefined;
        break;
      case "end":
        this.end = entry;
        if (entry.files !== undefined) this.files = { seen: entry.files, changed: new Set() };
        break;
      default:
        throw new Error(`an entry of type "${entry.type}" does not belong there`);
    }
  }

  #begin(entry: Session): void {
    const plan = entry.plan ?? this.#session?.plan;
    if (!plan) throw new Error("it has no plan");
    const before = this.#session;
    this.shifted ||=
      before !== undefined && (plan !== before.plan || JSON.stringify(entry.routes) !== JSON.stringify(before.routes));
    this.#session = { ...entry, plan };
    this.sessions++;
    this.end = undefined;
    this.files = { seen: entry.files, changed: new Set() };
  }

  #ended({ stamp, at, outcome }: Extract<Entry, { type: "ended" }>): void {
    const attempt = this.attempt(stamp);
    attempt.outcome = outcome;
    attempt.endedAt = at;
    if (outcome.usage) this.#spend(stamp, outcome.usage);
    if (outcome.changed) this.#changed(attempt, outcome.changed);
  }

  #spend(stamp: number, total: Usage): void {
    const attempt = this.attempt(stamp);
    this.cost += total.cost - (attempt.usage?.cost ?? 0);
    attempt.usage = total;
  }

  #changed(attempt: Attempt, paths: string[]): void {
    attempt.changed ??= [];
    for (const path of paths) {
      attempt.changed.push(path);
      if (!attempt.started.trees) this.files.changed.add(path);
    }
  }
}
