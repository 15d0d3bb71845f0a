// Puts a run's questions to a program's callback.
import type { Json } from "../../ir/common/json.ts";
import type { Question, RunRecord } from "../../runtime/contracts/record.ts";
import type { LocalRun } from "./live-run.ts";

/** Gives the answer, or undefined to leave the question open. It is called for each question as soon as that is asked. */
export type OnQuestion = (
  question: Question,
  context: {
    /** Why the last answer was refused, if this is another try. */
    refusal?: string;
    /** Aborts when the run ends. */
    signal: AbortSignal;
  },
) => Json | undefined | Promise<Json | undefined>;

const MOST_TRIES = 3;

/** If the callback throws, its question stays open, and this rejects once the run has paused. */
export async function answerWith(run: LocalRun, onQuestion: OnQuestion): Promise<RunRecord> {
  const asked = new Set<string>();
  const ended = new AbortController();
  const errors: unknown[] = [];

  async function ask(question: Question): Promise<void> {
    let refusal: string | undefined;
    for (let tries = 0; tries < MOST_TRIES && !ended.signal.aborted; tries++) {
      const value = await onQuestion(question, { refusal, signal: ended.signal });
      if (value === undefined) return;
      refusal = await run.answer(question.id, value);
      if (!refusal || !run.view().questions?.some(({ id }) => id === question.id)) return;
    }
  }

  run.watch(true, ({ questions = [] }) => {
    for (const question of questions.filter(({ id }) => !asked.has(id))) {
      asked.add(question.id);
      ask(question)
        .catch((error) => errors.push(error))
        .finally(() => run.handle.defer(question.id));
    }
  });
  const record = await run.done.finally(() => ended.abort());
  if (errors.length > 0) throw errors[0];
  return record;
}
