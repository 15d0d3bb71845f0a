import type { AssistantMessage, ToolCall, ToolResultMessage } from "@earendil-works/pi-ai";
import type { Json } from "../../ir/common/json.ts";
import { READ_TOOLS } from "../../ir/common/vocabulary.ts";
import type { JsonSchema } from "../../ir/plan/plan.ts";
import type { Message } from "./host.ts";
import { judge, SUBMIT, type Submission } from "./submit.ts";
import { clip, textOf } from "./transcript.ts";

/** Where a child stands, worked out from its messages alone, so a saved transcript gives what the live one gave. */
export class Standing {
  turns = 0;
  rejections = 0;
  rejected?: Submission;
  /** The latest response, failed ones included. */
  last?: AssistantMessage;

  readonly #schema: JsonSchema | undefined;
  #held?: { value: Json };
  /** The calls of the latest response that have no result yet. */
  #open: ToolCall[] = [];
  #changeFailed = false;
  #hasLookedAgain = false;

  constructor(schema: JsonSchema | undefined) {
    this.#schema = schema;
  }

  /** A submission that was sent along with a change that then failed is not final: the child may correct it, once. */
  get answer(): { value: Json } | undefined {
    const isInDoubt = this.#open.length > 0 || (this.#changeFailed && !this.#hasLookedAgain);
    return isInDoubt ? undefined : this.#held;
  }

  get wasCutOff(): boolean {
    return this.last?.stopReason === "length";
  }

  add(message: Message): void {
    if (message.role === "assistant") this.#addResponse(message);
    else if (message.role === "toolResult") this.#addResult(message);
    // Steering may change what the right answer is.
    else if (message.role === "user") this.#held = undefined;
  }

  /** For a transcript that ends between a lone submission and its receipt. */
  acceptUnanswered(): void {
    const [call, ...others] = this.#open;
    if (call?.name !== SUBMIT || others.length > 0 || this.#schema === undefined || this.wasCutOff) return;
    const { value, errors } = judge(this.#schema, call.arguments);
    if (errors.length > 0 || call.argumentsError) return;
    this.#held = { value };
    this.#open = [];
  }

  #addResponse(message: AssistantMessage): void {
    this.last = message;
    if (message.stopReason === "error" || message.stopReason === "aborted") return;
    this.turns++;
    this.#hasLookedAgain ||= this.#changeFailed && this.#held !== undefined;
    this.#changeFailed = false;
    this.#open = message.content.filter((part) => part.type === "toolCall");
    // A child that goes back to work, or to submit again, has withdrawn what it gave before.
    if (this.#schema === undefined || this.#open.length > 0) this.#held = undefined;
    if (this.#schema !== undefined || this.#open.length > 0 || message.stopReason !== "stop") return;
    const text = textOf(message.content).trim();
    if (text) this.#held = { value: text };
  }

  #addResult({ toolCallId, isError, content }: ToolResultMessage): void {
    const index = this.#open.findIndex(({ id }) => id === toolCallId);
    const [call] = index < 0 ? [] : this.#open.splice(index, 1);
    if (!call || this.wasCutOff) return;
    if (call.name !== SUBMIT || this.#schema === undefined) {
      this.#changeFailed ||= isError && !READ_TOOLS.includes(call.name);
      return;
    }
    const { value, errors } = judge(this.#schema, call.arguments);
    if (!isError && errors.length === 0) {
      this.#held = { value };
      return;
    }
    this.rejections++;
    this.rejected = {
      value,
      errors: errors.length > 0 && !call.argumentsError ? errors : [clip(textOf(content), 2000)],
    };
  }
}
