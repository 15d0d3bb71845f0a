// The lines of a journal.

import type { Json, JsonObject } from "../../ir/common/json.ts";
import type { Plan } from "../../ir/plan/plan.ts";
import type { WritePattern } from "../../ir/writes/write-set.ts";
import type { Route, ToolRead } from "../contracts/children.ts";
import type { Delivered, Job, Outcome, Usage } from "../contracts/job.ts";
import type { RunStatus } from "../contracts/record.ts";
import type { Limits, RunRequest } from "../contracts/requests.ts";
import type { WorkspaceEntry } from "../contracts/workspace-log.ts";
import type { Options } from "../interpreter/state.ts";

/** Covers the entries, the plan inside them and all that `runtime/identity/` makes. Old journals must always open. */
export const JOURNAL_FORMAT = 2;

export type Entry =
  | Begin
  | Started
  /** An interrupted attempt goes on, perhaps on another model. */
  | { type: "continued"; attemptId: number; route?: Route }
  | { type: "read"; attemptId: number; read: ToolRead }
  | { type: "turn"; attemptId: number; usage: Usage }
  /** What the decision model cost. */
  | { type: "effort"; usage: Usage }
  | Reopened
  | WorkspaceEntry
  | { type: "ended"; attemptId: number; at: number; outcome: Outcome; withoutLines?: true }
  /** The same work now has another position. */
  | { type: "moved"; attemptId: number; id: string; phase: string }
  | Forgot
  | Delivery
  | Answered
  | { type: "end"; at: number; status: RunStatus; reason?: string; files?: Json };

/** The first line. It comes again where a later release takes the run up, and gives the format of what follows. */
export interface Header {
  type: "run";
  format: number;
  runId: string;
  cwd: string;
  at: number;
}

/** One process takes up the run. */
export interface Begin {
  type: "begin";
  /** Absent when it is the previous process's. */
  plan?: Plan;
  /** As given, so that an edited default takes effect, and as bound. */
  given: JsonObject;
  args: JsonObject;
  options: Omit<Options, "resuming"> & Limits & Pick<RunRequest, "cache">;
  routes: [request: string, route: Route][];
  /** The files that its output is redirected to. */
  outputs?: string[];
  /** The project's fingerprint. */
  files?: Json;
}

export interface Started {
  type: "started";
  /** Attempts are numbered from 0, in the order in which they start. */
  attemptId: number;
  at: number;
  id: string;
  /** The phase's id, after those of the calls around it. */
  phase: string;
  key: string;
  form: Job["form"];
  /** The model and level that its step asked for, as `routeRequest` names them, and what they resolved to. */
  request?: string;
  route?: Route;
  /** Its answer comes from the cache, where these reads were recorded, so it starts no agent. */
  cachedReads?: ToolRead[];
  /** `--redo` named its phase. */
  redo?: true;
  /** It comes from format 1, which recorded neither what was read nor all that was changed. */
  untracked?: true;
  trees?: string[];
  /** For a job that may write: its item identity, those of the calls around it, and its declared set. */
  writer?: { itemIdentity: string; calls?: string[]; patterns?: WritePattern[] };
}

export interface Delivery {
  type: "delivered";
  tree: string;
  delivery: Delivered;
  /** The worktree whose changes it carries: the held one that it is a copy of, or the one whose clash it resolves. */
  source?: string;
  /** The agent id of the `apply` item that it belongs to. */
  appliedBy?: string;
}

/** A person's answer to the question with this agent id. `key` is a digest of the question. */
export interface Answered {
  type: "answered";
  id: string;
  phase: string;
  key: string;
  result: Json;
}

/** These attempts were dropped, but now count as interrupted, so that their agents go on from their transcripts. */
export interface Reopened {
  type: "reopened";
  attemptIds: number[];
}

/** These attempts may no longer be reused, and these worktrees start anew. */
export interface Forgot {
  type: "forgot";
  attemptIds: number[];
  trees: string[];
  /** The ids of questions that are to be asked again. */
  answers?: string[];
  why: string;
}
