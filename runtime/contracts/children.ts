import type { JsonObject } from "../../ir/common/json.ts";
import type { AgentSpec, ThinkingLevel } from "../../ir/plan/plan.ts";
import type { AgentJob, Outcome, Usage } from "./job.ts";
import type { Fence } from "./workspace.ts";

/** A run's only access to models. Each agent job runs as a child Pi session. */
export interface Children {
  /** Resolves models, credentials, levels and tools for real, with no request. Throws one `Refusal` that lists every problem. */
  resolve(needs: { phase: string; agent: AgentSpec }[]): Promise<Route[]>;
  /** Never rejects. When the signal aborts, the outcome is `interrupted`. */
  run(request: ChildRequest, control: ChildControl): Promise<Outcome>;
  /** One request to the decision model for a batch of `auto` steps. Never rejects: undefined keeps the default. */
  chooseEffort(
    batch: { job: AgentJob; route: Route }[],
    signal: AbortSignal,
    onUsage: (model: string, usage: Usage) => void,
  ): Promise<(ThinkingLevel | undefined)[]>;
  /**
   * No new request starts after this. Requests in flight finish and are saved, and each child that needs another ends
   * as `interrupted`, with this reason as its `pause`.
   */
  pause(reason: string): void;
  /** For each job, a digest of all that its child would be shown before it calls a tool. */
  describe(jobs: AgentJob[]): Promise<string[]>;
  /** Makes recorded calls again in the project, with no request, and gives the digest of each result. */
  replayReads(reads: ToolRead[]): Promise<string[]>;
  /** Gives a running child literal text after its current turn. False if it is not running. */
  steer(agentId: string, text: string): Promise<boolean>;
  /** A running child's transcript, including text that is still streaming. Undefined if it is not running. */
  transcript(agentId: string): TranscriptEntry[] | undefined;
  dispose(): Promise<void>;
}

export interface Route {
  /** `provider/id`. */
  model: string;
  /** For `auto`, the level used if the decision model chooses none. */
  thinkingLevel: ThinkingLevel;
}

export interface ChildRequest {
  job: AgentJob;
  route: Route;
  cwd: string;
  /** Where its transcript is saved. With `resume`, it goes on from what is there, or starts anew if nothing is. */
  session: { dir: string; id: string; name: string; resume: boolean };
}

export interface ChildControl {
  signal: AbortSignal;
  fence: Fence;
  onActivity(activity: Activity): void;
}

export type Activity =
  /** Output is streaming. */
  | { type: "output" }
  /** `tool` is absent once the call has ended. */
  | { type: "tool"; tool?: string; detail?: string }
  /** One request was answered; `usage` is that request's alone. */
  | { type: "turn"; usage: Usage }
  | { type: "retry"; message: string }
  | { type: "read"; read: ToolRead }
  /** A request is held back. `reason` follows "waiting for", and is absent once the wait is over. */
  | { type: "waiting"; reason?: string; until?: number };

/** A call of a tool that may have read files. Without a `digest`, as for a shell, it may have read any. */
export interface ToolRead {
  tool: string;
  args?: JsonObject;
  /** The folder that the child worked in, if it is not the working directory itself. */
  cwd?: string;
  /** The file or folder that it looked at, as named and by its real path, relative to the working directory. */
  paths?: string[];
  /** Of its result. */
  digest?: string;
}

export interface TranscriptEntry {
  kind: "user" | "assistant" | "thinking" | "call" | "result" | "error" | "output";
  text: string;
}
