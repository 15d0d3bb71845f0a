import type { AssistantMessage, ToolCall, ToolResultMessage } from "@earendil-works/pi-ai";
import type { Json } from "../../ir/common/json.ts";
import { READ_TOOLS } from "../../ir/common/vocabulary.ts";
import type { JsonSchema } from "../../ir/plan/plan.ts";
import type { Message } from "./host.ts";
import { WHOLE_RESULT_PROMPT } from "./prompts.ts";
import { judge, SUBMIT, type Submission } from "./submit.ts";
import { clip, textOf } from "./transcript.ts";

/** Text of this length beside a tool call may be the report itself, and not a remark on the way. */
const REPORT_LENGTH = 200;
/** A last message that says only that the work is over. */
const SIGN_OFF =
  /^(?:\W*(?:ok(?:ay)?|all|i|[’']m|am|have|[’']ve|the|my|task|work|report|review|is|now|that[’']s|it|done|finished|completed?|see|above)\b)+\W*$/i;
const ENDING = /\b(?:done|finished|completed?|above|that[’']s)\b/i;

/** Tracks whether a child has given a valid result. It reads only messages, so a saved transcript restores it on a resume. */
export class SubmissionState {
  turns = 0;
  rejections = 0;
  rejected?: Submission;
  /** The latest response, failed ones included. */
  last?: AssistantMessage;

  readonly #schema: JsonSchema | undefined;
  #candidate?: { value: Json };
  /** The calls of the latest response that have no result yet. */
  #pendingCalls: ToolCall[] = [];
  /** Long texts that a child with no schema wrote beside its tool calls. */
  #reports: string[] = [];
  #wasAskedForWhole = false;
  #changeFailed = false;
  #hadChanceToCorrect = false;

  constructor(schema: JsonSchema | undefined) {
    this.#schema = schema;
  }

  /** The final result. If an edit or command in the same response failed, the child first gets one turn to correct it. */
  get answer(): { value: Json } | undefined {
    const isInDoubt = this.#pendingCalls.length > 0 || (this.#changeFailed && !this.#hadChanceToCorrect);
    return isInDoubt ? undefined : this.#candidate;
  }

  /** The last message is much shorter than what the child wrote before, and it has not been asked about that. */
  get mayBePartial(): boolean {
    const text = this.#candidate?.value;
    if (typeof text !== "string" || text.length > 2 * REPORT_LENGTH || this.#wasAskedForWhole) return false;
    return this.#reports.some(({ length }) => length > 2 * REPORT_LENGTH && length > 4 * text.length);
  }

  get wasCutOff(): boolean {
    return this.last?.stopReason === "length";
  }

  add(message: Message): void {
    if (message.role === "assistant") this.#addResponse(message);
    else if (message.role === "toolResult") this.#addResult(message);
    else if (message.role === "user") {
      // Steering may change what the right answer is.
      this.#candidate = undefined;
      this.#wasAskedForWhole ||= textOf(message.content) === WHOLE_RESULT_PROMPT;
    }
  }

  /** Accepts a valid submission that is the transcript's last message: the process died before its tool result. */
  acceptUnanswered(): void {
    const [call, ...others] = this.#pendingCalls;
    if (call?.name !== SUBMIT || others.length > 0 || this.#schema === undefined || this.wasCutOff) return;
    const { value, errors } = judge(this.#schema, call.arguments);
    if (errors.length > 0 || call.argumentsError) return;
    this.#candidate = { value };
    this.#pendingCalls = [];
  }

  #addResponse(message: AssistantMessage): void {
    this.last = message;
    if (message.stopReason === "error" || message.stopReason === "aborted") return;
    this.turns++;
    this.#hadChanceToCorrect ||= this.#changeFailed && this.#candidate !== undefined;
    this.#changeFailed = false;
    this.#pendingCalls = message.content.filter((part) => part.type === "toolCall");
    // A child that goes back to work, or to submit again, has withdrawn what it gave before.
    if (this.#schema === undefined || this.#pendingCalls.length > 0) this.#candidate = undefined;
    if (this.#schema !== undefined || this.wasCutOff) return;
    const text = textOf(message.content).trim();
    if (this.#pendingCalls.length > 0) {
      if (text.length >= REPORT_LENGTH) this.#reports.push(text);
    } else if (text && message.stopReason === "stop") {
      const isSignOff = text.length < REPORT_LENGTH && SIGN_OFF.test(text) && ENDING.test(text);
      this.#candidate = { value: isSignOff ? [...this.#reports, text].join("\n\n") : text };
    }
  }

  #addResult({ toolCallId, isError, content }: ToolResultMessage): void {
    const index = this.#pendingCalls.findIndex(({ id }) => id === toolCallId);
    const [call] = index < 0 ? [] : this.#pendingCalls.splice(index, 1);
    if (!call || this.wasCutOff) return;
    if (call.name !== SUBMIT || this.#schema === undefined) {
      this.#changeFailed ||= isError && !READ_TOOLS.includes(call.name);
      return;
    }
    const { value, errors } = judge(this.#schema, call.arguments);
    if (!isError && errors.length === 0) {
      this.#candidate = { value };
      return;
    }
    this.rejections++;
    this.rejected = {
      value,
      errors: errors.length > 0 && !call.argumentsError ? errors : [clip(textOf(content), 2000)],
    };
  }
}
