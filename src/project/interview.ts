// Takes a person through one question, in the same steps in a terminal and in Pi.
import { isJsonObject, type Json } from "../../ir/common/json.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import type { Question } from "../../runtime/contracts/record.ts";
import { oneLine, safeJson, sanitize } from "../render/terminal.ts";
import { readAnswer } from "./answers.ts";
import type { LiveRun } from "./live-run.ts";

/** Each gives undefined when the person dismisses it, or the signal aborts. All texts are safe for a terminal. */
export interface Prompts {
  /** Gives the index of the choice. */
  choose(title: string, choices: string[], signal: AbortSignal): Promise<number | undefined>;
  line(title: string, signal: AbortSignal): Promise<string | undefined>;
  edit(title: string, text: string, extension: "json" | "md"): Promise<string | undefined>;
}

const LATER = "Later";
const VERDICTS = ["Yes", "No", "Yes, with a note", "No, with a note"];

type Reply = { value: Json } | "later" | "again";

/** Keeps what the person has written while the question is put off, or their answer is refused. */
class Interview {
  readonly #run: LiveRun;
  readonly #question: Question;
  readonly #isText: boolean;
  #text: string | undefined;
  #refusal: string | undefined;

  constructor(run: LiveRun, question: Question) {
    const { schema, draft } = question;
    this.#run = run;
    this.#question = question;
    this.#isText = typeOf(schema) === "string";
    if (draft !== undefined) this.#text = this.#isText ? String(draft ?? "") : safeJson(draft);
  }

  /** Resolves with false if the person puts it off. It closes by itself when someone else answers, or the run ends. */
  async hold(prompts: Prompts): Promise<boolean> {
    const closed = new AbortController();
    const check = setInterval(() => this.#isOpen || closed.abort(), 200);
    const close = () => closed.abort();
    this.#run.done.then(close, close);
    try {
      while (!closed.signal.aborted && this.#isOpen) {
        const reply = await this.#ask(prompts, closed.signal).catch((error): Reply => this.#refuse(error));
        if (reply === "later") return closed.signal.aborted;
        if (reply === "again") continue;
        const answering = this.#run.answer(this.#question.id, reply.value);
        if ((await answering.then((refusal) => refusal && this.#refuse(new Refusal(refusal)))) === undefined) break;
      }
      return true;
    } finally {
      clearInterval(check);
    }
  }

  get #isOpen(): boolean {
    return this.#run.view().questions?.some(({ id }) => id === this.#question.id) ?? false;
  }

  #refuse(error: unknown): "again" {
    if (!(error instanceof Refusal)) throw error;
    this.#refusal = error.message;
    return "again";
  }

  #title(shown?: string): string {
    const { summary, id, text } = this.#question;
    const refusal = this.#refusal && `Not accepted: ${this.#refusal}`;
    return sanitize([`${oneLine(summary)} (${id})`, text, shown, refusal].filter(Boolean).join("\n\n"));
  }

  async #ask(prompts: Prompts, signal: AbortSignal): Promise<Reply> {
    const { schema, draft } = this.#question;
    if (schema === undefined) return this.#approval(prompts, signal);
    const values = choicesOf(schema);
    if (values) {
      const label = (value: Json) => `${nameOf(value)}${value === draft ? " (suggested)" : ""}`;
      const value = values[(await prompts.choose(this.#title(), [...values.map(label), LATER], signal)) ?? -1];
      return value === undefined ? "later" : { value };
    }
    const isShort = ["string", "number", "integer"].includes(typeOf(schema) ?? "") && draft === undefined;
    if (!isShort) return this.#document(prompts, signal);
    const line = await prompts.line(this.#title(), signal);
    return line === undefined ? "later" : this.#read(line);
  }

  async #approval(prompts: Prompts, signal: AbortSignal): Promise<Reply> {
    const choice = VERDICTS[(await prompts.choose(this.#title(), [...VERDICTS, LATER], signal)) ?? -1];
    if (!choice) return "later";
    const approved = choice.startsWith("Yes");
    if (!choice.endsWith("note")) return { value: approved };
    const note = await prompts.line("Your note", signal);
    return note === undefined ? "again" : { value: { approved, note } };
  }

  /** An edit is sent as soon as it is saved. */
  async #document(prompts: Prompts, signal: AbortSignal): Promise<Reply> {
    const text = this.#text;
    const shown = text ?? `The answer must fit this schema:\n${JSON.stringify(this.#question.schema)}`;
    const choices = [...(text === undefined ? [] : ["Accept"]), "Edit", LATER];
    const choice = choices[(await prompts.choose(this.#title(shown), choices, signal)) ?? -1];
    if (choice === "Accept") return this.#read(text ?? "");
    if (choice !== "Edit") return "later";
    const edited = await prompts.edit(this.#title(), sanitize(text ?? ""), this.#isText ? "md" : "json");
    if (edited === undefined) return "again";
    this.#text = edited;
    return this.#read(edited);
  }

  #read(text: string): Reply {
    return { value: this.#isText ? text : readAnswer(this.#question, text) };
  }
}

function typeOf(schema: Question["schema"]): string | undefined {
  return isJsonObject(schema) && typeof schema.type === "string" ? schema.type : undefined;
}

function choicesOf(schema: Question["schema"]): Json[] | undefined {
  if (isJsonObject(schema) && Array.isArray(schema.enum)) return schema.enum;
  return typeOf(schema) === "boolean" ? [true, false] : undefined;
}

function nameOf(value: Json): string {
  if (typeof value === "boolean") return value ? "Yes" : "No";
  return oneLine(typeof value === "string" ? value : JSON.stringify(value));
}

/** A run's open questions, as one person goes through them. */
export class Interviews {
  readonly #run: LiveRun;
  readonly #known = new Map<string, Interview>();
  readonly #putOff = new Set<string>();

  constructor(run: LiveRun) {
    this.#run = run;
  }

  get open(): Question[] {
    return this.#run.view().questions ?? [];
  }

  /** The oldest that the person has not put off. */
  get next(): Question | undefined {
    return this.open.find(({ id }) => !this.#putOff.has(id));
  }

  /** Gives the ids of all that are open. */
  putOffAll(): string[] {
    const ids = this.open.map(({ id }) => id);
    for (const id of ids) this.#putOff.add(id);
    return ids;
  }

  /** Makes those that were put off due again. */
  reopen(): void {
    this.#putOff.clear();
  }

  /** Resolves with false if the person puts it off. */
  async hold(question: Question, prompts: Prompts): Promise<boolean> {
    const interview = this.#known.get(question.id) ?? new Interview(this.#run, question);
    this.#known.set(question.id, interview);
    this.#putOff.add(question.id);
    const isOver = await interview.hold(prompts);
    if (isOver) this.#known.delete(question.id);
    return isOver;
  }
}
