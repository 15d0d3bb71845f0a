// People's answers in the journal: checking a new one, and finding those that still hold.

import { canonical, digest, isJsonObject, type Json } from "../../ir/common/json.ts";
import { abridged } from "../../ir/common/suggest.ts";
import { validate } from "../../ir/evaluation/validate.ts";
import type { Question } from "../contracts/record.ts";
import { phasePathOf } from "../identity/agent-id.ts";
import { questionOf, taskAt } from "../interpreter/queries.ts";
import type { State, Task } from "../interpreter/state.ts";
import type { Answered } from "../journal/entries.ts";
import type { History } from "../journal/history.ts";

const APPROVAL = {
  type: "object",
  required: ["approved"],
  properties: { approved: { type: "boolean" }, note: { type: ["string", "null"] } },
  additionalProperties: false,
};

const keyOf = ({ text, schema, draft }: Question): string => digest(canonical([text, schema ?? null, draft ?? null]));

/** The earlier answers to those of these questions that are unchanged. */
export function recordedAnswers({ answers }: History, state: State, tasks: number[]): { task: number; result: Json }[] {
  return (answers.size > 0 ? tasks : []).flatMap((task) => {
    const question = questionOf(state, taskAt(state, task)) as Question;
    const answer = answers.get(question.id);
    return answer?.key === keyOf(question) ? { task, result: answer.result } : [];
  });
}

/** The entry for an answer to the task's question, or why the answer is refused. */
export function checkAnswer(state: State, task: Task, value: Json): Answered | string {
  const question = questionOf(state, task) as Question;
  const { id, schema } = question;
  const given = schema === undefined && typeof value === "boolean" ? { approved: value } : value;
  const faults = validate(schema ?? APPROVAL, given);
  if (faults.length > 0 && schema === undefined)
    return `${id} asks for approval: answer yes or no, or give { "approved": true, "note": "…" }.`;
  if (faults.length > 0) return `The answer to ${id} does not fit: ${abridged(faults, 3).join("; ")}.`;
  const result =
    schema === undefined && isJsonObject(given)
      ? { approved: given.approved === true, note: given.note ?? null }
      : given;
  return { type: "answered", id, phase: phasePathOf(task.facts.id), key: keyOf(question), result };
}

export function notOpen(id: string, open: string[]): string {
  return `No question "${id}" is open. ${open.length > 0 ? `These are: ${abridged(open, 10).join(", ")}.` : "The run has none."}`;
}
