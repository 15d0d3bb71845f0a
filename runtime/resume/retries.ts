// Which of a stopped run's attempts a resume tries again. It goes by what each really changed.

import { isJsonObject } from "../../ir/common/json.ts";
import { isApproval } from "../../ir/plan/steps.ts";
import { printAgentId } from "../identity/agent-id.ts";
import { isWithin } from "../identity/phase-path.ts";
import * as query from "../interpreter/queries.ts";
import { redoneIn } from "../interpreter/recoveries.ts";
import type { Frame, PhaseRun, State, Task } from "../interpreter/state.ts";
import { type Attempt, hasChanged, isCompleted, isInterrupted } from "../journal/attempt.ts";
import type { Forgot, Reopened } from "../journal/entries.ts";
import type { History } from "../journal/history.ts";
import { forget, leavesChanges, needsRedo } from "./repeats.ts";

/** A run in which nothing is going on. */
export interface StoppedRun {
  history: History;
  state: State;
  attemptOf(task: number): Attempt | undefined;
}

export interface Retries {
  entries: (Forgot | Reopened)[];
  /** The phases with work that would be tried again if `--redo` named them. */
  withheld: string[];
  /** Why each attempt that failed is left as it is, by its id. */
  kept: Map<number, string>;
}

/** What the search knows of the work around an item. */
interface Around {
  /** The `require` of its phase, or of a call around it, was false. */
  unmet: boolean;
  /** Later work has changed the project, and was built on this item's outcome as it is. */
  builtOn: boolean;
  /** It is in an earlier round of a repeat that is still going on. */
  earlierRound?: boolean;
  /** A recovery has redone it. */
  recovered: boolean;
}

/** With an `edited` workflow, a repeat that ran out keeps its last round, since the edit may allow more. */
export function retriesOf(run: StoppedRun, redo: string[] = [], edited = false): Retries {
  return new RetrySearch(run, redo, edited).result();
}

/** Goes through the run backwards. Each `#in…` method says whether what it searched leaves changes behind. */
class RetrySearch {
  readonly #run: StoppedRun;
  readonly #redo: string[];
  readonly #edited: boolean;
  readonly #retried = new Set<Attempt>();
  readonly #forgotten: [why: string, attempt: Attempt][] = [];
  readonly #reopened: number[] = [];
  /** Questions to ask again, and the worktrees of patches to try again. */
  readonly #answers: string[] = [];
  readonly #unapplied: string[] = [];
  readonly #withheld = new Set<string>();
  readonly #kept = new Map<number, string>();

  constructor(run: StoppedRun, redo: string[], edited: boolean) {
    this.#run = run;
    this.#edited = edited;
    this.#redo = redo;
  }

  result(): Retries {
    const { history, state } = this.#run;
    this.#inFrame(query.topFrame(state), { unmet: false, builtOn: false, recovered: false });
    const entries: Retries["entries"] = forget(history, this.#forgotten);
    if (this.#answers.length + this.#unapplied.length > 0)
      entries.push({
        type: "forgot",
        attemptIds: [],
        trees: this.#unapplied,
        answers: this.#answers,
        why: "it failed",
      });
    if (this.#reopened.length > 0) entries.push({ type: "reopened", attemptIds: this.#reopened });
    return { entries, withheld: [...this.#withheld].reverse(), kept: this.#kept };
  }

  #inFrame(frame: Frame, around: Around): boolean {
    const { state } = this.#run;
    const redone = redoneIn(state, frame);
    let changed = false;
    for (const run of query.phasesOf(state, frame).toReversed()) {
      if (this.#inPhase(run, { ...around, builtOn: around.builtOn || changed }, redone)) changed = true;
    }
    return changed;
  }

  #inPhase(run: PhaseRun, around: Around, redone: Set<string>): boolean {
    const { concurrency, isolation } = run.facts.spec;
    const ordered = run.context?.turns !== undefined || (concurrency === 1 && !isolation);
    let changed = false;
    for (const { index, task } of query.itemsInOrder(this.#run.state, run).toReversed()) {
      const recovered = around.recovered || (redone.size > 0 && redone.has(printAgentId(task.facts.id)));
      const builtOn = around.builtOn || (ordered && changed);
      const earlierRound =
        around.earlierRound || (run.status !== "settled" && (task.facts.id.round ?? Infinity) < run.items.length);
      const unmet = around.unmet || this.#isToBlame(run, task);
      if (this.#inItem(index, task, { unmet, builtOn, earlierRound, recovered })) changed = true;
    }
    return changed;
  }

  /** Whether an item has a part in its phase's false condition. In a repeat only the last round has, unless it was dropped. */
  #isToBlame({ verdict, facts, outputs }: PhaseRun, task: Task): boolean {
    if (verdict?.kind !== "unmet") return false;
    if (facts.spec.kind !== "repeat") return true;
    return !this.#edited && task.facts.id.round === outputs?.results.length && query.isCompleted(task);
  }

  /** An item whose clash has a resolver keeps its work: only the resolver is tried again. */
  #inItem(index: number, task: Task, around: Around): boolean {
    const { state } = this.#run;
    const resolvers = task.resolvers?.first().toReversed() ?? [];
    const resolved = resolvers.map((resolver) => this.#inItem(resolver, query.taskAt(state, resolver), around));
    const { form } = task.facts.context.step;
    if (form === "ask") this.#inQuestion(task, around);
    return (
      (form === "apply" ? this.#inApply(task, around) : this.#inWork(index, task, around)) || resolved.includes(true)
    );
  }

  /** An answer that failed the run is asked for again. In a run that only stopped, every answer stands. */
  #inQuestion({ facts, ending }: Task, { unmet, builtOn }: Around): void {
    const result = ending?.outcome.status === "completed" ? ending.outcome.result : undefined;
    const wasApproved = isApproval(facts.context.step) && isJsonObject(result) && result.approved;
    if (unmet && !builtOn && result !== undefined && !wasApproved && query.topFrame(this.#run.state).conclusion)
      this.#answers.push(printAgentId(facts.id));
  }

  #inApply({ delivery, resolvers }: Task, { builtOn, earlierRound, recovered }: Around): boolean {
    const { history, state } = this.#run;
    const resolved = new Set(resolvers?.first().map((resolver) => query.taskAt(state, resolver).facts.resolves?.tree));
    let changed = false;
    for (const { tree } of delivery?.parcels ?? []) {
      const delivered = history.deliveries.get(tree.id);
      if (delivered?.status === "applied" || (delivered?.status === "conflict" && delivered.partial)) changed = true;
      else if (delivered && !resolved.has(tree.id) && !builtOn && !earlierRound && !recovered)
        this.#unapplied.push(tree.id);
    }
    return changed;
  }

  #inWork(index: number, task: Task, around: Around): boolean {
    const { history, state, attemptOf } = this.#run;
    const attempts = () => query.jobsOf(state, index).flatMap((job) => attemptOf(job) ?? []);
    const tree = task.facts.context.spec.isolation && !task.resolvers && task.facts.treeId;
    const delivery = tree ? history.deliveries.get(tree) : undefined;
    if (tree && delivery?.status === "conflict") {
      // A call's worktree is delivered again after a retry, so some of its work may have arrived the first time.
      const hasArrived = (attempt: Attempt) => hasChanged(attempt) && attempt.deliveredFrom?.includes(tree);
      return this.#inClash(attempts(), around, delivery.partial === true || attempts().some(hasArrived));
    }
    const callee = query.calleeFrame(state, task);
    if (callee) return this.#inFrame(callee, around);
    let changed = false;
    for (const job of query.workOf(state, index).toReversed()) {
      const attempt = attemptOf(job);
      if (!attempt) continue;
      const replaced = this.#isReplaced(job);
      if (replaced) this.#kept.set(attempt.started.attemptId, "its fallback took its place");
      if (replaced ? leavesChanges(history, attempt) : this.#inJob(attempt, task, around)) changed = true;
    }
    return changed;
  }

  /** A job that has a fallback is tried again only together with that, and only if the fallback changed nothing. */
  #isReplaced(job: number): boolean {
    const { fallback } = query.taskAt(this.#run.state, job);
    if (fallback === undefined) return false;
    const second = this.#run.attemptOf(fallback);
    return !second || !this.#retried.has(second) || hasChanged(second);
  }

  /** None of a clashing worktree's changes arrived, unless `partial`, so all of its work can be done again. */
  #inClash(attempts: Attempt[], around: Around, partial: boolean): boolean {
    // Where changes have arrived, --redo must name each phase that made any, and not one that only read.
    const writers = partial ? attempts.filter(hasChanged) : [];
    const deciding = writers.length > 0 ? writers.toReversed() : attempts.slice(0, 1);
    const obstacle = deciding.map((attempt) => this.#obstacle(attempt, around, partial)).findLast(Boolean);
    for (const attempt of attempts) {
      if (obstacle) this.#kept.set(attempt.started.attemptId, obstacle);
      else this.#forgotten.push(["its patch did not apply", attempt]);
    }
    return partial && obstacle !== undefined;
  }

  #inJob(attempt: Attempt, item: Task, around: Around): boolean {
    const { history } = this.#run;
    const { attemptId } = attempt.started;
    const dropped = attempt.outcome?.status === "dropped";
    if (around.unmet ? isInterrupted(attempt) || hasPassed(attempt, item) : !dropped)
      return leavesChanges(history, attempt);
    const goesOn = this.#goesOn(attempt);
    const obstacle =
      !around.unmet && query.isCompleted(item)
        ? "its item has a majority without it"
        : this.#obstacle(attempt, around, !goesOn && needsRedo(history, attempt));
    if (!obstacle) this.#retried.add(attempt);
    if (obstacle) this.#kept.set(attemptId, obstacle);
    else if (goesOn) this.#reopened.push(attemptId);
    else this.#forgotten.push([dropped ? "it was dropped" : "its phase's `require` was false", attempt]);
    return (obstacle !== undefined || goesOn) && leavesChanges(history, attempt);
  }

  /** An agent that the provider dropped goes on from its transcript. `--redo` restarts one whose request is refused. */
  #goesOn({ outcome, phase }: Attempt): boolean {
    if (outcome?.status !== "dropped") return false;
    const { code, retryable } = outcome.problem;
    return code === "auth" || (code === "transport" && (retryable || !isWithin(phase, this.#redo)));
  }

  /** Why the attempt is not tried again, if it is not. */
  #obstacle(
    { phase }: Attempt,
    { recovered, builtOn, earlierRound, unmet }: Around,
    repeatsWrite: boolean,
  ): string | undefined {
    if (recovered && !unmet) return "a recovery redid it";
    if (isWithin(phase, this.#redo)) return undefined;
    if (builtOn) return `later work has changed the project, so trying it again needs --redo ${phase}`;
    if (earlierRound) return "its round is over, and the repeat goes on from a later one";
    if (!repeatsWrite) return undefined;
    this.#withheld.add(phase);
    return `it may have changed something, so trying it again needs --redo ${phase}`;
  }
}

/** A command that had an effect and exited with 0 is not repeated because its siblings failed. */
function hasPassed(attempt: Attempt, item: Task): boolean {
  const { outcome, started, unconfined } = attempt;
  if (started.form !== "command" || !isCompleted(attempt) || !(unconfined || hasChanged(attempt))) return false;
  const result = outcome?.status === "completed" ? outcome.result : null;
  return isInFanOut(item) && isJsonObject(result) && result.ok === true;
}

function isInFanOut({ facts }: Task): boolean {
  for (let id: typeof facts.id | undefined = facts.id; id; id = id.caller) if (id.position) return true;
  return false;
}
