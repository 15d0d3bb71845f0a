// What a run looks like from outside, while it goes on and once it has ended.

import type { Json } from "../../ir/common/json.ts";
import type { Evidence, Failure, Job, Patch, Problem, Question, Usage } from "./job.ts";

export type { Question };

export type RunStatus = "completed" | "partial" | "failed" | "paused" | "cancelled";

/** What every progress display shows: the interpreter's state, and what each agent is doing. */
export interface RunView {
  runId: string;
  workflow: string;
  /** `interrupted`: its process died before the run ended. */
  status: RunStatus | "running" | "interrupted";
  /** Why it failed, paused or is stopping. */
  reason?: string;
  /** Its results are made up. */
  dryRun: boolean;
  /** Milliseconds since the epoch, as are all times here. */
  startedAt: number;
  endedAt?: number;
  /** The top workflow's phases. */
  phases: PhaseView[];
  counts: Counts;
  /** Over the run's whole life, earlier processes included. */
  usage: Usage;
  /** Absent while there are none. */
  savings?: Savings;
  /** Those that wait for an answer, oldest first. Absent while there are none. */
  questions?: Question[];
}

/** Each `cost` is what that saved, in dollars. A voter that did not run counts as the mean of those on its item that did. */
export interface Savings {
  providerCache: { tokens: number; cost: number };
  votersNotNeeded: { count: number; cost: number };
  /** Answers taken from earlier runs. */
  cached: { count: number; cost: number };
}

/** Agents and commands by status. `reused` are those, among the completed and dropped, taken from the journal. */
export type Counts = Record<AgentView["status"] | "reused", number>;

export interface PhaseView {
  id: string;
  kind: "single" | "fanout" | "repeat";
  /**
   * `planned`: waits for earlier phases. `conditional`: waits for its `when` too. `queued`: has items, none running.
   * `partial`: some items were dropped. `dropped`: all were. `failed`: its `require` was false, it had to finish its
   * rounds and did not, or it could not be evaluated.
   */
  status: "planned" | "conditional" | "queued" | "running" | "completed" | "partial" | "dropped" | "failed" | "skipped";
  /** Why it was skipped or failed. */
  reason?: string;
  /** `known` is false while more items may come. A repeat's are the rounds that have begun. */
  items: { known: boolean; total: number; completed: number; dropped: number };
  /** Of a repeat that has begun. `done` comes at its end. */
  rounds?: { max: number; done?: boolean };
  counts: Counts;
  /** In item order, with voters, fallbacks and the agents of calls and blocks. None is listed before its item exists. */
  agents: AgentView[];
}

export interface AgentView extends Evidence {
  id: string;
  /** Counted from 1. */
  voter?: number;
  /** Inside a call or block, the path of its own phase, such as `each/review`. */
  phase?: string;
  /** Of the innermost repeat around it. */
  round?: { number: number; max: number };
  /** `first`: it was dropped, and a second attempt follows it in the list. `second`: it is that attempt. */
  fallback?: "first" | "second";
  form: Job["form"];
  summary: string;
  status: "queued" | "running" | "completed" | "dropped";
  reused?: true;
  problem?: Problem;
  /** Of a command that completed with an error. */
  exitCode?: number;
  startedAt?: number;
  endedAt?: number;
  /** While it runs: the last sign of life, the tool in use, and how often Pi retried a request. */
  activeAt?: number;
  tool?: string;
  toolDetail?: string;
  retries?: number;
  /** Its next request is held back. `reason` follows "waiting for". */
  waiting?: { reason: string; until?: number };
}

/** Everything about a run, as `run.json` holds it. */
export interface RunRecord extends RunView {
  args: Json;
  /** Null for a run that has not come to its end. */
  value: Json;
  report: Json;
  phases: PhaseRecord[];
  /** Every dropped item, in calls and blocks too, and whether a recovery redid it. A call or block has its `summary`. */
  dropped: (Failure & { redone: boolean; summary?: string })[];
  /** The items that a `take` or `tail` in `over` left out. */
  cuts: { phase?: string; reference: string; cut: number }[];
  /** In a dry run. */
  otherCases?: OtherCases;
  /** The options that a resume needs. Absent if a resume would do nothing. */
  resumeWith?: string[];
  /** The file that holds this record. Null for a dry run, which writes nothing. */
  path: string | null;
}

/** What else a dry run tried: dropped items, failing commands, and results on the other side of each condition. */
export interface OtherCases {
  /** One for each further status or shape of the value. */
  cases: { what: string; status: RunStatus; reason?: string; value: Json }[];
  /** The paths of the phases that ran in no case. */
  unreached: string[];
  tried: number;
  /** A large run leaves some out, to stay quick. A phase that it did not vary at all counts as one. */
  untried: number;
}

export interface PhaseRecord extends PhaseView {
  results: Json[];
  completed: { agentId: string; item?: Json; result: Json; patch?: Patch; branch?: string | null }[];
  failures: Failure[];
  /** The files that its work changed. Null if they are not known, or the phase has not ended. */
  changed: string[] | null;
}

export interface RunSummary extends Omit<RunView, "phases" | "dryRun"> {
  /** The run's folder. */
  dir: string;
}

/** What a resume would do, found without spending anything. */
export interface ResumeExplanation {
  runId: string;
  workflow: string;
  work: {
    id: string;
    summary: string;
    action: "reuse" | "continue" | "run" | "keep-dropped" | "needs-redo";
    why: string;
  }[];
  /** Phases whose work depends on results that do not exist yet. */
  undecided: string[];
  /** Phases that need `--redo` before the run can go on. */
  needsRedo: string[];
  /** Work that would be reused although it read a file that has changed, or its model was switched. */
  outdated: { id: string; why: string }[];
  /** Files that changed since the run stopped, other than by its own steps. */
  changedFiles: string[];
}
