import type { AssistantMessage, Usage as PiUsage, TranscriptContext } from "@earendil-works/pi-ai";
import type { AgentSessionEvent } from "@earendil-works/pi-coding-agent";
import type { Activity } from "../contracts/children.ts";
import { sumUsage, tokensOf, type Usage } from "../contracts/job.ts";
import type { Wait } from "./gate/gate.ts";
import type { Message, Model, PiHost } from "./host.ts";
import { clip } from "./transcript.ts";

const DETAIL_LENGTH = 200;
const OUTPUT: Activity = { type: "output" };

/** Turns a session's events into activity, and adds up what they cost. */
export class Meter {
  usage = sumUsage([]);
  readonly #report: (activity: Activity) => void;
  readonly #running = new Map<string, Activity>();
  #isWaiting = false;
  #usageBeforeCompaction?: Usage;

  constructor(report: (activity: Activity) => void) {
    this.#report = report;
  }

  observe(event: AgentSessionEvent): void {
    switch (event.type) {
      case "message_update":
      case "tool_execution_update":
        this.#report(OUTPUT);
        break;
      case "message_end":
        if ("usage" in event.message) this.spend(event.message.usage, isAnswer(event.message));
        break;
      case "compaction_start":
        this.#usageBeforeCompaction = this.usage;
        break;
      case "compaction_end":
        // Pi's own summaries were metered request by request. An extension's were not.
        if (this.usage === this.#usageBeforeCompaction) this.spend(event.result?.usage);
        break;
      case "entry_appended":
        if (event.entry.type === "usage") this.spend(event.entry.usage);
        break;
      case "tool_execution_start":
        this.#running.set(event.toolCallId, { type: "tool", tool: event.toolName, detail: detailOf(event.args) });
        this.#reportTool();
        break;
      case "tool_execution_end":
        this.#running.delete(event.toolCallId);
        this.#reportTool();
        break;
    }
  }

  retrying(message: string): void {
    this.#report({ type: "retry", message: clip(message, DETAIL_LENGTH) });
  }

  /** Undefined ends the wait. */
  readonly waiting = (wait: Wait | undefined): void => {
    if (wait || this.#isWaiting) this.#report({ type: "waiting", ...wait });
    this.#isWaiting = wait !== undefined;
  };

  /** Calls run side by side, so the end of one does not mean that no tool is in use. */
  #reportTool(): void {
    this.#report([...this.#running.values()].at(-1) ?? { type: "tool" });
  }

  spend(spent: PiUsage | undefined, wasAnswered = false): void {
    if (!spent) return;
    const usage = usageOf(spent);
    if (!wasAnswered && Object.values(usage).every((figure) => figure === 0)) return;
    this.usage = sumUsage([this.usage, usage]);
    this.#report({ type: "turn", usage });
  }
}

/** Providers and extensions fill these in, and one NaN in a sum would turn `maxCost` off. */
export function usageOf({ input, output, cacheRead, cacheWrite, cost }: PiUsage): Usage {
  return {
    input: amount(input),
    output: amount(output),
    cacheRead: amount(cacheRead),
    cacheWrite: amount(cacheWrite),
    cost: amount(cost?.total),
  };
}

function amount(figure: unknown): number {
  const number = typeof figure === "number" || typeof figure === "string" ? Number(figure) : 0;
  return Number.isFinite(number) && number > 0 ? number : 0;
}

/** Where an answer's token counts are missing or no numbers, puts Pi's estimate in their place and prices that. */
export function completeUsage(
  host: PiHost,
  model: Model,
  context: TranscriptContext,
  response: AssistantMessage,
): void {
  if (!isAnswer(response)) return;
  const { usage } = response;
  const figures = [usage.input, usage.output, usage.cacheRead, usage.cacheWrite, usage.totalTokens, usage.cost.total];
  const { cost, ...tokens } = usageOf(usage);
  const hasInput = tokens.input + tokens.cacheRead + tokens.cacheWrite > 0;
  if (figures.every((figure) => figure === amount(figure)) && (hasInput || cost > 0)) return;
  if (!hasInput) tokens.input = context.messages.reduce((sum, message) => sum + host.agent.estimateTokens(message), 0);
  tokens.output ||= host.agent.estimateTokens(response);
  Object.assign(usage, tokens, { totalTokens: tokensOf(tokens) });
  if (cost === 0) host.ai.calculateCost(model, usage);
}

/** What these responses would have cost with no prompt cache, less what they did cost. Writes can make it negative. */
export function savedByCache(
  host: PiHost,
  messages: Message[],
  find: (response: AssistantMessage) => Model | undefined,
): number {
  return messages.reduce((sum, message) => {
    if (message.role !== "assistant") return sum;
    const { usage } = message;
    const model = usage.cacheRead + usage.cacheWrite > 0 ? find(message) : undefined;
    if (!model) return sum;
    const priced = (tokens: Partial<PiUsage>) =>
      host.ai.calculateCost(model, { ...usage, ...tokens, cost: { ...usage.cost } }).total;
    const input = usage.input + usage.cacheRead + usage.cacheWrite;
    return sum + priced({ input, cacheRead: 0, cacheWrite: 0, cacheWrite1h: 0 }) - priced({});
  }, 0);
}

function isAnswer(message: { role: string; stopReason?: string }): boolean {
  return message.role === "assistant" && message.stopReason !== "error" && message.stopReason !== "aborted";
}

function detailOf(args: Record<string, unknown> | undefined): string | undefined {
  const detail = args?.command ?? args?.pattern ?? args?.path ?? args?.query ?? args?.url;
  return typeof detail === "string" ? clip(detail, DETAIL_LENGTH) : undefined;
}
