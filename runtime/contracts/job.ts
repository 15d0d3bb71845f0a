// What is handed to a worker, and what comes back.

import type { Json } from "../../ir/common/json.ts";
import type { FailureCode } from "../../ir/common/vocabulary.ts";
import type { AgentSpec, JsonSchema, ThinkingLevel } from "../../ir/plan/plan.ts";
import type { WriteSet } from "../../ir/writes/write-set.ts";

/** One child or one command, as plain JSON. */
export type Job = AgentJob | CommandJob;

/** Where a job works and what it may write there. */
export interface Placement {
  /** The agent id, such as `verify/5.0#2`, or `each/3/review/0` inside a call. */
  id: string;
  writes: WriteSet;
  /** The worktrees that it is inside, outermost first. It works in the last, or in the project without one. */
  trees: Tree[];
  /** The concurrent fan-outs in which it shares that tree with writing siblings, outermost first. */
  shares: Share[];
}

/** A worktree. */
export interface Tree {
  /** Safe in a file name, and the same after a resume. */
  id: string;
  /** Trees of one group start from one snapshot. Also safe in a file name and stable. */
  group: string;
  /** For `apply`: no job works in it. It has the snapshot and the changes of the held tree with this id. */
  copyOf?: string;
  /** For a resolver: it starts as the tree around it, with the changes of this one merged in and the clashes marked. */
  resolves?: string;
}

/** A job's part in a concurrent fan-out whose items write to one tree. */
export interface Share {
  /** One execution of one phase. */
  group: string;
  /** The item that the job belongs to. */
  owner: string;
  /** `declared`: the items have write sets. `first-writer`: the first to write a file owns it for the phase. */
  rule: "declared" | "first-writer";
}

interface JobBase extends Placement {
  summary: string;
  /** Counted from 1. */
  voter?: number;
  /** The rounds that it is inside, such as `/2/1`. Equal prompts in different rounds are separate work. */
  rounds: string;
  /** A hash of the writes of the phases before it. */
  priorWritesHash: string;
  /** The folder that it works in, as the author gave it. `writes` stays relative to the run's working directory. */
  cwd?: string;
  /** In milliseconds. */
  timeout?: number;
}

export interface AgentJob extends JobBase {
  form: "prompt";
  prompt: string;
  agent: AgentSpec;
  writeIsolation?: string;
  /** Its step allows later runs to reuse its answer. */
  cache?: true;
  /**
   * The first `length` characters of the prompt are the same for its siblings. `siblings` counts them with itself, unless
   * more may come. Its item's first `voters` share the whole prompt. Absent for an agent that shares nothing.
   */
  shared?: { length: number; siblings?: number; voters?: number };
}

export interface CommandJob extends JobBase {
  form: "command";
  /** A shell step's is `sh -c` and its script. */
  argv: string[];
  env?: Record<string, string>;
  stdin?: string;
  /** Its two streams are joined, and only so many bytes at their end are kept. */
  tail?: number;
  /** Its output must be JSON that fits, and its result has that as `json`. */
  schema?: JsonSchema;
}

/** The `lines` of a command's result. */
export function linesOf(stdout: string): string[] {
  return stdout.split(/\r?\n/).filter(Boolean);
}

/** Without a schema it asks for approval. */
export interface Question {
  /** An agent id. */
  id: string;
  summary: string;
  text: string;
  schema?: JsonSchema;
  draft?: Json;
}

export type Usage = { input: number; output: number; cacheRead: number; cacheWrite: number; cost: number };

export function tokensOf({ input, output, cacheRead, cacheWrite }: Omit<Usage, "cost">): number {
  return input + output + cacheRead + cacheWrite;
}

export function sumUsage(parts: Iterable<Usage | undefined>): Usage {
  const sum = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, cost: 0 };
  for (const part of parts) {
    if (!part) continue;
    sum.input += part.input;
    sum.output += part.output;
    sum.cacheRead += part.cacheRead;
    sum.cacheWrite += part.cacheWrite;
    sum.cost += part.cost;
  }
  return sum;
}

export interface Problem {
  code: FailureCode;
  message: string;
  /** Whether the same assignment might succeed. */
  retryable: boolean;
  /** The cause is the account's or the provider's, such as credentials or an outage, and not this request's. */
  accountWide?: true;
  /** At most 2,000 characters. */
  transcriptTail?: string;
  /** The last submission that the schema refused, and why. */
  rejected?: { payload: Json; errors: string[] };
}

export type Verdict =
  | { status: "completed"; result: Json }
  | { status: "dropped"; problem: Problem }
  /** Neither done nor failed: a resume goes on with it. `pause` names a spent quota or a lasting rate limit. */
  | { status: "interrupted"; pause?: string };

export type Outcome = Verdict & Evidence;

/** The outcome of work that will not go on. */
export type Settled = Exclude<Verdict, { status: "interrupted" }> & Evidence;

/** The outcome of work that cannot start or go on. */
export function sessionDrop(message: string): Settled {
  return { status: "dropped", problem: { code: "session", message, retryable: false } };
}

/** A worktree's changes as a value. */
export type Patch = { files: string[]; diff: string };

/** What became of a worktree's changes. `kept`: its item was dropped, so they were only saved. */
export type Delivered =
  | { status: "applied"; changed: string[] }
  /**
   * `partial`: some of its changes are in the tree, and could not be taken back. `clashes`: the files that did not merge,
   * if a resolver could settle the conflict by editing just those.
   */
  | { status: "conflict"; message: string; patch: string; partial?: true; clashes?: string[] }
  /** Its phase applies nothing. `patch` is the file that has the diff. */
  | ({ status: "held"; patch?: string; branch?: string } & Patch)
  /** A guard did not let an `apply` change its files. */
  | { status: "refused"; message: string }
  | { status: "kept"; patch?: string };

/** Stands for HEAD and the refs in a list of changed files. */
export const REFS = ".git";

/** What is known of how a job went, whatever its verdict. */
export interface Evidence {
  /** Prompts and reminders sent. */
  attempts?: number;
  turns?: number;
  /** Submissions that did not fit the schema, and times that the conversation was summarised to fit the context. */
  rejections?: number;
  compactions?: number;
  /** The run has a `maxCost`, and this agent's model has no price. */
  unpriced?: true;
  /** `provider/id`. */
  model?: string;
  /** The level really used. */
  thinkingLevel?: ThinkingLevel;
  /** Spent since this call began, without what an earlier process spent on the same transcript. */
  usage?: Usage;
  /** Its answer is that of an earlier run, which spent `usage` on it. */
  cached?: { runId: string; usage?: Usage };
  /** What the provider's cache saved, in dollars. Writing to it can cost more than it saves. */
  saved?: number;
  /** The saved child session. */
  sessionFile?: string;
  /** Files that it changed, relative to its working directory. */
  changed?: string[];
  /** Writes that were refused. */
  refused?: { path: string; reason: string }[];
  /** Ignored files and caches that its programs wrote, and that were thrown away. */
  discarded?: string[];
  /** It may have changed more than `changed` says. */
  changesUnknown?: true;
}

/** An entry of a phase's `failures`. */
export type Failure = { agentId: string; index: number; item?: Json; attempts: number } & Omit<
  Problem,
  "rejected" | "accountWide"
> &
  Pick<Evidence, "model" | "thinkingLevel" | "usage">;

/** The run cannot begin. Nothing was spent, and the message says what to do. */
export class Refusal extends Error {}
