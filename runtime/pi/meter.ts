import type { Usage as PiUsage } from "@earendil-works/pi-ai";
import type { AgentSessionEvent } from "@earendil-works/pi-coding-agent";
import type { Activity } from "../contracts/children.ts";
import { sumUsage } from "../contracts/job.ts";
import { clip } from "./transcript.ts";

const DETAIL_LENGTH = 200;
const OUTPUT: Activity = { type: "output" };

/** Turns a session's events into activity, and adds up what they cost. */
export class Meter {
  usage = sumUsage([]);
  readonly #report: (activity: Activity) => void;
  readonly #running = new Map<string, Activity>();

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
        if ("usage" in event.message) this.#spend(event.message.usage, isAnswer(event.message));
        break;
      case "compaction_end":
        this.#spend(event.result?.usage);
        break;
      case "entry_appended":
        if (event.entry.type === "usage") this.#spend(event.entry.usage);
        break;
      case "tool_execution_start":
        this.#running.set(event.toolCallId, { type: "tool", tool: event.toolName, detail: detailOf(event.args) });
        this.#reportTool();
        break;
      case "tool_execution_end":
        this.#running.delete(event.toolCallId);
        this.#reportTool();
        break;
      case "auto_retry_start":
        this.#report({ type: "retry", message: clip(event.errorMessage, DETAIL_LENGTH) });
        break;
    }
  }

  /** Calls run side by side, so the end of one does not mean that no tool is in use. */
  #reportTool(): void {
    this.#report([...this.#running.values()].at(-1) ?? { type: "tool" });
  }

  #spend(spent: PiUsage | undefined, wasAnswered = false): void {
    if (!spent || !(wasAnswered || spent.totalTokens > 0 || spent.cost.total > 0)) return;
    const { input, output, cacheRead, cacheWrite } = spent;
    const usage = { input, output, cacheRead, cacheWrite, cost: spent.cost.total };
    this.usage = sumUsage([this.usage, usage]);
    this.#report({ type: "turn", usage });
  }
}

function isAnswer(message: { role: string; stopReason?: string }): boolean {
  return message.role === "assistant" && message.stopReason !== "error" && message.stopReason !== "aborted";
}

function detailOf(args: Record<string, unknown> | undefined): string | undefined {
  const detail = args?.command ?? args?.pattern ?? args?.path ?? args?.query ?? args?.url;
  return typeof detail === "string" ? clip(detail, DETAIL_LENGTH) : undefined;
}
