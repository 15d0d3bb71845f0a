import type { Json, JsonObject } from "../../ir/common/json.ts";
import type { Plan } from "../../ir/plan/plan.ts";
import type { WritePattern } from "../../ir/writes/write-set.ts";
import type { Route } from "../contracts/children.ts";
import type { Job, Outcome, Usage } from "../contracts/job.ts";
import type { RunStatus } from "../contracts/record.ts";
import type { Delivered, Options } from "../interpreter/state.ts";

/** Covers the entries, the plan inside them and how a job's key is made. Old journals must always open. */
export const JOURNAL_FORMAT = 1;

export type Entry =
  | Header
  | Session
  | Started
  /** An interrupted attempt goes on. */
  | { type: "continued"; stamp: number }
  | { type: "turn"; stamp: number; usage: Usage }
  /** Written before the file is changed. */
  | { type: "wrote"; stamp: number; path: string }
  | { type: "ended"; stamp: number; at: number; outcome: Outcome }
  /** The same work now stands at another position. */
  | { type: "moved"; stamp: number; id: string; phase: string }
  /** These attempts no longer stand for their jobs, and these worktrees start anew. */
  | { type: "forgot"; stamps: number[]; trees: string[]; why: string }
  | { type: "delivering"; tree: string; paths: string[] }
  | { type: "delivered"; tree: string; delivery: Delivered }
  | { type: "end"; at: number; status: RunStatus; reason?: string; files?: Json };

export interface Header {
  type: "run";
  format: typeof JOURNAL_FORMAT;
  runId: string;
  cwd: string;
  at: number;
}

/** One process takes up the run. */
export interface Session {
  type: "begin";
  /** Absent when it is the previous session's. */
  plan?: Plan;
  /** As given, so that an edited default takes effect, and as bound. */
  given: JsonObject;
  args: JsonObject;
  options: Omit<Options, "recall">;
  routes: [request: string, route: Route][];
  /** The files that its output is redirected to. */
  outputs?: string[];
  files?: Json;
}

export interface Started {
  type: "started";
  stamp: number;
  at: number;
  id: string;
  /** The phase's id, after those of the calls around it. */
  phase: string;
  key: string;
  form: Job["form"];
  route?: Route;
  trees?: string[];
  /** For a job that may write: which step and item it is, whatever its position and prompt, the same of the calls around it, and its declared set. */
  writer?: { slot: string; calls?: string[]; patterns?: WritePattern[] };
}
