// Reads an answer to a workflow's question from text that a person typed.
import { resolve } from "node:path";
import type { Json } from "../../ir/common/json.ts";
import { listed } from "../../ir/common/suggest.ts";
import { validate } from "../../ir/evaluation/validate.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import type { Question, RunView } from "../../runtime/contracts/record.ts";
import { readText, reasonOf } from "./files.ts";
import type { LiveRun } from "./live-run.ts";

const WORDS = new Map([
  ["yes", true],
  ["no", false],
]);

/** As JSON, as yes or no, or as plain text: the first that fits. If none does, the run says what is wrong with it. */
export function readAnswer({ id, schema }: Question, text: string): Json {
  const readings: Json[] = [];
  let fault = "";
  try {
    readings.push(JSON.parse(text));
  } catch (error) {
    fault = reasonOf(error);
  }
  const word = WORDS.get(text.trim().toLowerCase());
  if (word !== undefined) readings.push(word);
  const fitting = schema === undefined ? [] : [...readings, text].filter((one) => validate(schema, one).length === 0);
  if (fitting.length === 0 && /^\s*[[{]/.test(text) && fault) {
    throw new Refusal(`The answer to ${id} is not valid JSON: ${fault}.`);
  }
  const [answer = text] = [...fitting, ...readings];
  return answer;
}

/** Throws a `Refusal` for the first that the run does not take. */
export async function sendAnswers(run: LiveRun, answers: Record<string, Json>): Promise<void> {
  for (const [id, value] of Object.entries(answers)) {
    const refusal = await run.answer(id, value);
    if (refusal) throw new Refusal(refusal);
  }
}

/** Reads `ID=VALUE` pairs, where VALUE may be `@FILE`, against the run's open questions. */
export function readAnswers({ runId, questions = [] }: RunView, pairs: string[], cwd = "."): Record<string, Json> {
  const answers = pairs.map((pair) => {
    const [, id, text] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (id === undefined || text === undefined) throw new Refusal(`--answer takes ID=VALUE, not "${pair}".`);
    const question = questions.find((one) => one.id === id);
    const contentOf = (file: string) => readText(resolve(cwd, file)).replace(/^\uFEFF/, "");
    if (question) return [id, readAnswer(question, text.startsWith("@") ? contentOf(text.slice(1)) : text)];
    const open = questions.length > 0 ? `It asks ${listed(questions.map((one) => one.id))}.` : "It asks nothing now.";
    throw new Refusal(`Run ${runId} has no open question "${id}". ${open}`);
  });
  return Object.fromEntries(answers);
}
