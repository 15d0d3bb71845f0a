// What a caller gives to start or resume a run, and the handle that it gets.

import type { Json, JsonObject } from "../../ir/common/json.ts";
import type { Plan } from "../../ir/plan/plan.ts";
import type { Children, TranscriptEntry } from "./children.ts";
import type { CommandJob, Usage } from "./job.ts";
import type { RunRecord, RunView } from "./record.ts";

export interface Limits {
  concurrency: number | "auto";
  maxAgents: number;
  maxCost?: number;
  /** The longest wait that a provider may ask for, in milliseconds. */
  maxWait: number;
}

export interface Environment {
  cwd: string;
  /** The folder that holds this project's runs. */
  store: string;
  /** Completed runs to keep. */
  retention: number;
  sandbox: boolean;
  /** Called once, and only if the plan has a prompt step. The run disposes what it gets. */
  connect(limits: Limits): Promise<Children>;
  /** Asked before each command starts. A returned reason drops it as `session`. */
  vetCommand?(argv: string[], cwd: string, input?: Pick<CommandJob, "env" | "stdin">): Promise<string | undefined>;
  /** Asked in the same way before an `apply` step changes these files. */
  vetWrites?(paths: string[], cwd: string): Promise<string | undefined>;
  /** Someone may answer a question, so an open one keeps the run going. Otherwise it pauses once nothing else can go on. */
  attended?: boolean;
}

export interface RunRequest {
  plan: Plan;
  /** Checked against the parameters and given their defaults before anything starts. */
  args: JsonObject;
  limits: Limits;
  sequential?: boolean;
  /** False runs every voter and marks no shared prefix. The value is the same either way. */
  optimise?: boolean;
  /** Whether agents that only read may reuse earlier runs' answers. Default: as the workflow says for each step. */
  cache?: boolean;
}

export interface ResumeRequest {
  /** A run's id, a unique beginning of one, or `last`. */
  run: string;
  /** An edited workflow. */
  plan?: Plan;
  /** The files and folders that it was read from. A change in them is no change to the project. */
  sources?: string[];
  /** Those not given stay as they were. */
  limits?: Partial<Limits>;
  sequential?: boolean;
  cache?: boolean;
  /** By the id of an open question. */
  answers?: Record<string, Json>;
  /** The phases in which work that changed the project may be repeated. */
  redo?: string[];
  /** Reuses work that read files which have changed since, or whose model was switched. */
  force?: boolean;
  /** Runs that work again, unless it changed the project. */
  refresh?: boolean;
}

export interface RunHandle {
  runId: string;
  /** Takes time in proportion to the agents, so call it when drawing and not on each change. */
  view(): RunView;
  /** Called, cheaply and often, when the view may have changed. Returns the way to stop listening. */
  onChange(listener: () => void): () => void;
  /** Resolves for every status, once children have stopped and the lock is free. */
  done: Promise<RunRecord>;
  cancel(reason?: string): void;
  /** An approval takes a boolean or `{ approved, note? }`. Gives the reason if the answer is refused, and then nothing changes. */
  answer(id: string, value: Json): string | undefined;
  /** Nobody will answer this question in this process, so it no longer keeps the run from pausing. */
  defer(id: string): void;
  /** Drops one running agent as `aborted`. */
  abort(agentId: string): boolean;
  steer(agentId: string, text: string): Promise<boolean>;
  /** A running agent's. An ended one's is in its `sessionFile`. */
  transcript(agentId: string): TranscriptEntry[] | undefined;
  /** What this process spent, by `provider/id`. */
  spending(): Map<string, Usage>;
}
