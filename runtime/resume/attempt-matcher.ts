import { EvaluationError } from "../../ir/evaluation/evaluate.ts";
import { type Settled, sessionDrop } from "../contracts/job.ts";
import { phasePathOf, printAgentId } from "../identity/agent-id.ts";
import { isWithin } from "../identity/phase-path.ts";
import { differences, keyMaker } from "../identity/work-key.ts";
import type { ReuseDecision } from "../interpreter/events.ts";
import {
  itemIdentity,
  itemsInOrder,
  jobOf,
  phaseOf,
  taskAt,
  withCallers,
  writeBefore,
} from "../interpreter/queries.ts";
import type { State, Task } from "../interpreter/state.ts";
import { type Attempt, hasChanged, isHalfDone, isInterrupted, writeOf } from "../journal/attempt.ts";
import type { History } from "../journal/history.ts";
import { needsRedo } from "./repeats.ts";

export interface Match {
  decision: ReuseDecision;
  id: string;
  phase: string;
  /** The earlier attempt that is reused for the job, or goes on. */
  attempt?: Attempt;
  /** The earlier write that the job would repeat. */
  repeats?: Attempt;
  /** The same work ran under this id before, and was forgotten so that it would run again. */
  again?: boolean;
  /** The earlier attempt to forget once the job runs. */
  replaces?: Attempt;
  why: string;
}

/** A job that is being matched. */
interface Candidate {
  task: number;
  id: string;
  phase: string;
  /** Its work key, and then the keys that it had under the routes of earlier processes. */
  keys: string[];
  tree?: string;
  /** For a job that may write: its item identity, and then those of the calls around it. */
  identities?: string[];
  attempt?: Attempt;
}

export function redoAdvice({ id, why }: { id: string; why: string }, phases: string[]): string {
  const flags = phases.map((phase) => `--redo ${phase}`).join(" ");
  return `${id} may have written already, and ${why}. To run it again, resume with ${flags}.`;
}

/** Matches jobs with the attempts of earlier processes. Each attempt is matched with one job at most. */
export class AttemptMatcher {
  readonly #history: History;
  readonly #redo: string[];
  readonly #keyMakers: ReturnType<typeof keyMaker>[];
  /** Newest first. */
  readonly #byId: Map<string, Attempt[]>;
  readonly #byKey: Map<string, Attempt[]>;
  readonly #byItem: Map<string | undefined, Attempt[]>;
  readonly #claimed = new Set<Attempt>();
  /** By task, since the interpreter may ask about one twice. */
  readonly #candidates = new Map<number, Candidate>();
  /** The item identities of all the calls in the phases met so far, started or not, and those phases. */
  readonly #calls = new Set<string>();
  readonly #callPhases = new Set<number>();

  /** `redo` names the phases that may repeat a write. */
  constructor(history: History, redo: string[] = []) {
    const attempts = history.attempts.toReversed();
    this.#history = history;
    this.#redo = redo;
    const { routes } = history.current;
    this.#keyMakers = [[], ...history.earlierRoutes].map((earlier) => keyMaker(new Map([...routes, ...earlier])));
    this.#byId = Map.groupBy(attempts, ({ id }) => id);
    this.#byKey = Map.groupBy(history.mayHaveMoved ? attempts : [], ({ started }) => started.key);
    this.#byItem = Map.groupBy(attempts, ({ started }) => started.writer?.itemIdentity);
  }

  /** Jobs first take the attempts of their own id, so that among equal items none takes another's. */
  match(state: State, tasks: number[]): Match[] {
    const found = tasks.map((task) => this.#candidates.get(task) ?? this.#claimOwn(state, task));
    for (const each of found) if (!("decision" in each)) each.attempt ??= this.#claimElsewhere(each);
    return found.map((each) => ("decision" in each ? each : this.#decide(state, each)));
  }

  #claimOwn(state: State, index: number): Candidate | Match {
    const task = taskAt(state, index);
    const phase = phasePathOf(task.facts.id);
    const job = jobOf(state, task);
    if (job instanceof EvaluationError) {
      const decision = { task: index, action: "reuse", ending: { outcome: sessionDrop(job.message) } } as const;
      return { decision, id: printAgentId(task.facts.id), phase, why: job.message };
    }
    const keys = this.#keyMakers.map((keyOf) => keyOf(job));
    const attempt = this.#byId.get(job.id)?.find((other) => keys.includes(other.started.key) && this.#isFree(other));
    if (attempt) this.#claimed.add(attempt);
    const identities = job.writes.kind === "nothing" ? undefined : this.#identitiesOf(state, task);
    const candidate = { task: index, id: job.id, phase, keys, attempt, identities, tree: job.trees.at(-1)?.id };
    if (identities) this.#candidates.set(index, candidate);
    return candidate;
  }

  #identitiesOf(state: State, task: Task): string[] {
    const chain = withCallers(state, task);
    for (const call of chain.slice(1).filter(({ facts }) => !this.#callPhases.has(facts.context.phase))) {
      this.#callPhases.add(call.facts.context.phase);
      for (const item of itemsInOrder(state, phaseOf(state, call))) this.#calls.add(itemIdentity(state, item.task));
    }
    return chain.map((each) => itemIdentity(state, each));
  }

  /** The same work under another id. A job whose own attempt was forgotten is meant to run again. */
  #claimElsewhere(candidate: Candidate): Attempt | undefined {
    if (this.#wasForgotten(candidate)) return undefined;
    for (const others of candidate.keys.map((key) => this.#byKey.get(key) ?? [])) {
      let attempt = others.pop();
      while (attempt && !this.#isFree(attempt)) attempt = others.pop();
      if (!attempt) continue;
      this.#claimed.add(attempt);
      return attempt;
    }
    return undefined;
  }

  #wasForgotten({ id, keys }: Candidate): boolean {
    return this.#byId.get(id)?.some((other) => other.forgotten && keys.includes(other.started.key)) ?? false;
  }

  #isFree(attempt: Attempt): boolean {
    return !attempt.forgotten && !this.#claimed.has(attempt);
  }

  #decide(state: State, candidate: Candidate): Match {
    const { task, id, phase, attempt } = candidate;
    if (!attempt) {
      const repeats = this.#earlierWrite(candidate);
      const match = this.#run(candidate, repeats ?? this.#abandoned(candidate), this.#whyNew(candidate, repeats));
      return Object.assign(match, { again: this.#wasForgotten(candidate) });
    }
    if (isInterrupted(attempt)) {
      const why = "it was interrupted";
      if (!isHalfDone(attempt)) return { decision: { task, action: "continue" }, id, phase, attempt, why };
      const match = this.#run(candidate, attempt, why);
      return match.decision.action === "block" ? { ...match, attempt } : match;
    }
    const outcome = attempt.outcome as Settled;
    if (this.#isStale(attempt, writeBefore(state, taskAt(state, task))))
      return this.#run(candidate, attempt, "the write of an earlier item was redone");
    const why = "nothing about it changed";
    return { decision: { task, action: "reuse", ending: { outcome, ...writeOf(attempt) } }, id, phase, attempt, why };
  }

  /** Runs the job in place of an earlier attempt, unless that would repeat a write without permission. */
  #run({ task, id, phase }: Candidate, replaces: Attempt | undefined, why: string): Match {
    const repeats = replaces && needsRedo(this.#history, replaces) ? replaces : undefined;
    if (!repeats || isWithin(phase, this.#redo))
      return { decision: { task, action: "run" }, id, phase, repeats, replaces, why };
    return { decision: { task, action: "block", reason: redoAdvice({ id, why }, [phase]) }, id, phase, repeats, why };
  }

  /**
   * An item before it has written since it ran, and work that it came after has been withdrawn since. If it changed the
   * project itself, that work must have been a write that is now made again.
   */
  #isStale(attempt: Attempt, writeBefore: number): boolean {
    const { tick } = attempt;
    if (writeBefore < tick) return false;
    return this.#history.withdrawn.some(
      (work) => work.tick < tick && work.at >= tick && (work.redone || !hasChanged(attempt)),
    );
  }

  /** What was left in the job's worktree under another assignment. */
  #abandoned({ identities, tree }: Candidate): Attempt | undefined {
    if (!identities || tree === undefined) return undefined;
    return this.#byItem
      .get(identities[0])
      ?.find((other) => this.#isFree(other) && other.started.trees?.at(-1) === tree);
  }

  /** A write that this item, or the job with this id, made under another assignment. */
  #earlierWrite({ id, identities }: Candidate): Attempt | undefined {
    if (!identities) return undefined;
    const unmatched = (other: Attempt): boolean => this.#isFree(other) && needsRedo(this.#history, other);
    // A call that now has another position takes its writes with it, although it may not have begun yet.
    const moved = ({ started }: Attempt): boolean =>
      started.writer?.calls?.some((call) => !identities.includes(call) && this.#calls.has(call)) ?? false;
    const sameItem = this.#byItem.get(identities[0])?.find(unmatched);
    return sameItem ?? this.#byId.get(id)?.find((other) => unmatched(other) && !moved(other));
  }

  #whyNew({ id, keys: [key = ""] }: Candidate, repeats: Attempt | undefined): string {
    const last = repeats ?? this.#byId.get(id)?.find((other) => !this.#claimed.has(other));
    if (!last) return "it has not run yet";
    return last.forgotten ?? `its ${differences(last.started.key, key).join(" and its ") || "place"} changed`;
  }
}
