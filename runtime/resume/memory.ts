import { EvaluationError } from "../../ir/evaluation/evaluate.ts";
import { jobOf } from "../interpreter/assignment.ts";
import { itemsInOrder, sessionDrop } from "../interpreter/scope.ts";
import type { Recollection, State, Task } from "../interpreter/state.ts";
import { at } from "../interpreter/table.ts";
import type { Attempt, History } from "../journal/history.ts";
import { callsAround, differences, keyMaker, placeOf, type Routes, slotOf } from "./identity.ts";
import { isWithin, phasePathOf } from "./phase-path.ts";

export interface Match {
  answer: Recollection;
  id: string;
  phase: string;
  /** The earlier attempt that stands for the job, or goes on. */
  attempt?: Attempt;
  /** The earlier write that the job would repeat. */
  repeats?: Attempt;
  /** The earlier attempt that no longer stands once the job runs. */
  replaces?: Attempt;
  why: string;
}

interface Question {
  task: number;
  id: string;
  phase: string;
  key: string;
  slot?: string;
  calls?: string[];
  tree?: string;
  attempt?: Attempt;
}

export function redoAdvice({ id, why }: { id: string; why: string }, phases: string[]): string {
  const flags = phases.map((phase) => `--redo ${phase}`).join(" ");
  return `${id} may have written already, and ${why}. To run it again, resume with ${flags}.`;
}

/** Matches jobs with the attempts of earlier processes. Each attempt stands for one job at most. */
export class Memory {
  readonly #byId = new Map<string, Attempt[]>();
  readonly #byKey = new Map<string, Attempt[]>();
  readonly #bySlot = new Map<string, Attempt[]>();
  readonly #claimed = new Set<Attempt>();
  /** The slots of the calls in the phases met so far, those that have yet to start too. */
  readonly #calls = new Set<string>();
  readonly #surveyed = new Set<number>();
  readonly #keyOf: ReturnType<typeof keyMaker>;
  readonly #shifted: boolean;
  readonly #redo: string[];

  /** `redo` names the phases that may repeat a write. */
  constructor(history: History, routes: Routes, redo: string[] = []) {
    this.#keyOf = keyMaker(routes);
    this.#shifted = history.shifted;
    this.#redo = redo;
    for (const attempt of history.attempts.toReversed()) {
      file(this.#byId, attempt.id, attempt);
      if (this.#shifted) file(this.#byKey, attempt.started.key, attempt);
      if (attempt.started.writer) file(this.#bySlot, attempt.started.writer.slot, attempt);
    }
  }

  /** Jobs first take their own attempts, so that among equal items none takes another's. */
  match(state: State, tasks: number[]): Match[] {
    const questions = tasks.map((task) => this.#ask(state, task));
    for (const question of questions) {
      if (!("answer" in question)) question.attempt ??= this.#claimElsewhere(question);
    }
    return questions.map((question) => ("answer" in question ? question : this.#decide(question)));
  }

  #ask(state: State, index: number): Question | Match {
    const task = at(state.tasks, index);
    const { id } = task.facts;
    const phase = phasePathOf(task);
    const job = jobOf(state, task);
    if (job instanceof EvaluationError) {
      const ending = { outcome: sessionDrop(job.message), stamp: "" };
      return { answer: { task: index, action: "reuse", ending }, id, phase, why: job.message };
    }
    const key = this.#keyOf(job);
    const attempt = this.#byId.get(id)?.find((other) => other.started.key === key && this.#isFree(other));
    if (attempt) this.#claimed.add(attempt);
    return {
      task: index,
      id,
      phase,
      key,
      attempt,
      ...(job.writes.kind !== "nothing" && this.#locate(state, task)),
      tree: job.trees.at(-1)?.id,
    };
  }

  #locate(state: State, task: Task): Pick<Question, "slot" | "calls"> {
    for (const { phase } of callsAround(state, task).map(({ facts }) => facts.site)) {
      if (this.#surveyed.has(phase)) continue;
      this.#surveyed.add(phase);
      for (const call of itemsInOrder(state, at(state.phases, phase))) this.#calls.add(slotOf(state, call.task));
    }
    return placeOf(state, task);
  }

  #claimElsewhere({ id, key }: Question): Attempt | undefined {
    if (this.#byId.get(id)?.some((other) => other.forgotten && other.started.key === key)) return undefined;
    const candidates = this.#byKey.get(key) ?? [];
    let attempt = candidates.pop();
    while (attempt && !this.#isFree(attempt)) attempt = candidates.pop();
    if (attempt) this.#claimed.add(attempt);
    return attempt;
  }

  #isFree(attempt: Attempt): boolean {
    return !attempt.forgotten && !this.#claimed.has(attempt);
  }

  #decide(question: Question): Match {
    const { task, id, phase, attempt } = question;
    const outcome = attempt?.outcome;
    if (attempt && outcome && outcome.status !== "interrupted") {
      const ending = { outcome, stamp: String(attempt.started.stamp) };
      const why =
        outcome.status === "completed"
          ? "nothing about it changed"
          : "a recovery redid it, or a later writer has started";
      return { answer: { task, action: "reuse", ending }, id, phase, attempt, why };
    }
    const repeats = attempt ? [attempt].find(hasWritten) : this.#earlierWrite(question);
    const why = attempt ? "it was interrupted" : this.#whyNew(question, repeats);
    if (repeats && !isWithin(phase, this.#redo)) {
      const reason = redoAdvice({ id, why }, [phase]);
      return { answer: { task, action: "block", reason }, id, phase, attempt, repeats, why };
    }
    // A command cannot take up what it half did, so in a worktree it begins on a clean one.
    if (attempt && !(repeats && question.tree))
      return { answer: { task, action: "continue" }, id, phase, attempt, repeats, why };
    return { answer: { task, action: "run" }, id, phase, repeats, replaces: repeats ?? this.#abandoned(question), why };
  }

  /** What was interrupted in the job's worktree under another assignment. */
  #abandoned({ slot = "", tree }: Question): Attempt | undefined {
    if (tree === undefined) return undefined;
    return this.#bySlot.get(slot)?.find((other) => this.#isFree(other) && other.started.trees?.at(-1) === tree);
  }

  #earlierWrite({ id, slot, calls = [] }: Question): Attempt | undefined {
    if (slot === undefined) return undefined;
    const unmatched = (other: Attempt): boolean => this.#isFree(other) && hasWritten(other);
    // A call that now stands at another position takes its writes with it, although it may not have asked yet.
    const moved = ({ started }: Attempt): boolean =>
      started.writer?.calls?.some((call) => !calls.includes(call) && this.#calls.has(call)) ?? false;
    return (
      this.#bySlot.get(slot)?.find(unmatched) ?? this.#byId.get(id)?.find((other) => unmatched(other) && !moved(other))
    );
  }

  #whyNew({ id, key }: Question, repeats: Attempt | undefined): string {
    const last = repeats ?? this.#byId.get(id)?.find((other) => !this.#claimed.has(other));
    if (!last) return "it has not run yet";
    return last.forgotten ?? `its ${differences(last.started.key, key).join(" and its ") || "place"} changed`;
  }
}

/** An interrupted agent goes on from its transcript, but an interrupted command can only begin again. */
function hasWritten({ started, outcome }: Attempt): boolean {
  if (!started.writer || outcome?.status === "dropped") return false;
  return outcome?.status === "completed" || started.form === "command";
}

function file(index: Map<string, Attempt[]>, key: string, attempt: Attempt): void {
  const attempts = index.get(key);
  if (attempts) attempts.push(attempt);
  else index.set(key, [attempt]);
}
