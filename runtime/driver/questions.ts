import type { Json } from "../../ir/common/json.ts";
import { abridged } from "../../ir/common/suggest.ts";
import { printAgentId } from "../identity/agent-id.ts";
import type { Event } from "../interpreter/events.ts";
import { taskAt } from "../interpreter/queries.ts";
import type { State } from "../interpreter/state.ts";
import type { Journal } from "../journal/journal.ts";
import { checkAnswer, notOpen, recordedAnswers } from "../resume/answers.ts";

/** The questions that wait for a person, and whether the run waits with them. */
export class Questions {
  readonly #journal: Journal;
  readonly #attended: boolean;
  /** Tasks by id. */
  readonly #open = new Map<string, number>();
  readonly #deferred = new Set<string>();

  constructor(journal: Journal, attended = false) {
    this.#journal = journal;
    this.#attended = attended;
  }

  /** Someone may yet answer one in this process. */
  get areAwaited(): boolean {
    return this.#attended && this.#open.size > this.#deferred.size;
  }

  /** Why the run cannot go on, once nothing else is left to do. */
  get reason(): string | undefined {
    return this.#open.size > 0
      ? `It waits for an answer to ${abridged([...this.#open.keys()], 3).join(", ")}.`
      : undefined;
  }

  /** Opens the questions, but for those that the journal answers. */
  ask(state: State, tasks: number[]): Event {
    const answers = recordedAnswers(this.#journal.history, state, tasks);
    const answered = new Set(answers.map(({ task }) => task));
    for (const task of tasks) if (!answered.has(task)) this.#open.set(printAgentId(taskAt(state, task).facts.id), task);
    return { type: "answered", answers };
  }

  /** Journals the answer and gives its event, or says why it is refused. */
  answer(state: State, id: string, value: Json): Event | string {
    const task = this.#open.get(id);
    if (task === undefined) return notOpen(id, [...this.#open.keys()]);
    const entry = checkAnswer(state, taskAt(state, task), value);
    if (typeof entry === "string") return entry;
    this.#journal.add(entry, true);
    this.#journal.flush();
    this.#open.delete(id);
    this.#deferred.delete(id);
    return { type: "answered", answers: [{ task, result: entry.result }] };
  }

  defer(id: string): void {
    if (this.#open.has(id)) this.#deferred.add(id);
  }
}
