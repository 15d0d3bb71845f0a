import type { Json, JsonObject } from "../../ir/common/json.ts";
import type { Item } from "../../ir/evaluation/items.ts";
import type { Phase, Plan, Step, Workflow } from "../../ir/plan/plan.ts";
import type { WriteSet } from "../../ir/writes/write-set.ts";
import type { Evidence, Failure, Job, Outcome, Problem, Share, Tree } from "../contracts/job.ts";
import type { Queue, Table } from "./table.ts";

export interface Options {
  concurrency: number;
  maxAgents: number;
  maxCost?: number;
  sequential: boolean;
  sandbox: boolean;
  /** Lets an inserted absolute path below it stand in a write set. */
  cwd?: string;
  /** Ask about each job before queueing it, as earlier work may stand for it. */
  recall: boolean;
}

/** Frames, phases and tasks refer to each other by their index in these tables. Frame 0 is the top workflow. */
export interface State {
  options: Readonly<Options>;
  frames: Table<Frame>;
  phases: Table<PhaseRun>;
  tasks: Table<Task>;
  /** Phases with a job that could start, by ascending rank. */
  ready: { rank: number; phases: Queue }[];
  running: number;
  /** Started, and spent, over the run's whole life. */
  agents: number;
  cost: number;
  /** Once set, no job starts. */
  stop?: Stop;
}

export interface Stop {
  status: "paused" | "cancelled";
  reason: string;
}

/** One execution of one workflow. */
export interface Frame {
  facts: Readonly<FrameFacts>;
  /** Phases before `opened` have been let in, and `live` of them have not settled. */
  opened: number;
  live: number;
  /** The last phase let in holds back all later ones until it settles. */
  gated: boolean;
  /** Stands for every writer so far. */
  epoch: string;
  lost: boolean;
  halted: boolean;
  conclusion?: Readonly<{ value: Json; report: Json; failure?: string }>;
}

export interface FrameFacts {
  workflow: Workflow;
  args: JsonObject;
  firstPhase: number;
  caller?: number;
  /** What its agent ids begin with, and the same without positions. */
  prefix: string;
  path: string;
  /** The steps that remain in its callers once it ends. */
  rank: number;
  identity: string;
  trees: Tree[];
  shares: Share[];
}

export interface PhaseRun {
  facts: Readonly<{ spec: Phase; frame: number; rank: number }>;
  status: "waiting" | "running" | "settled";
  /** How many phases it still waits for, those that wait for it, and those that take its items as they end. */
  waits: number;
  waiters: number[];
  streams: number[];
  site?: Readonly<Site>;
  /** Item tasks, in the order in which they were found. `complete` once no more can come. */
  items: Table<number>;
  complete: boolean;
  unended: number;
  queue: Queue;
  active: number;
  listed: boolean;
  delivered: number;
  verdict?: PhaseVerdict;
  outputs?: Readonly<Outputs>;
}

/** What all the tasks of a phase that has begun share. */
export interface Site {
  /** The phase's index in the table. */
  phase: number;
  spec: Phase;
  frame: FrameFacts;
  /** The step, with what is the same for every item filled in. */
  step: Step;
  /** The epoch in which the phase began. */
  after: string;
}

/** Why a phase did not simply run. `taints` skips the phases that read it. */
export interface PhaseVerdict {
  kind: "skipped" | "lost" | "broken" | "unmet";
  reason: string;
  taints: boolean;
}

export type Outputs = {
  results: Json[];
  result: Json;
  completed: { agentId: string; item?: Json; result: Json }[];
  failures: Failure[];
};

/** An item, or one voter on an item. It is a job unless it is a call or has voters. */
export interface Task {
  facts: Readonly<TaskFacts>;
  /** `worked`: its worktree awaits delivery. */
  status: "waiting" | "running" | "worked" | "ended";
  /** What it waits for before it is queued: the recall, and earlier items with overlapping writes. */
  holds: number;
  /** Voters follow their item in the table; this many have not ended. */
  voting: number;
  /** It goes on from an earlier process, so it is no new agent. */
  continues: boolean;
  callee?: number;
  ending?: Readonly<Ending>;
}

export interface TaskFacts {
  id: string;
  site: Site;
  item: Item;
  /** For a voter, its item. */
  parent?: number;
  /** The item of another phase that it came from. */
  origin?: string;
  writes?: WriteSet;
  /** Later items whose writes overlap its own. */
  followers?: number[];
  /** For an item that may write: who it is, whatever its position. */
  identity?: string;
}

export interface Ending {
  outcome: Settled;
  /** Tells this execution from any other of the same job. Empty if nothing was executed, or a call wrote nothing. */
  stamp: string;
}

export type Settled = Evidence & ({ status: "completed"; result: Json } | { status: "dropped"; problem: Problem });

export type Delivered =
  | { status: "applied"; changed: string[] }
  | { status: "conflict"; message: string; patch: string }
  | { status: "kept"; patch?: string };

export type Recollection = { task: number } & (
  | { action: "run" | "continue" }
  | { action: "reuse"; ending: Ending }
  | { action: "block"; reason: string }
);

export type Event =
  | { type: "begin"; args: JsonObject }
  /** `cost` is all that the run has spent, by running agents too. */
  | { type: "ended"; jobs: { task: number; outcome: Outcome; stamp: string }[]; cost: number }
  | { type: "recalled"; answers: Recollection[] }
  | { type: "delivered"; task: number; delivery: Delivered }
  | { type: "stop"; stop: Stop };

export type Effect =
  | { type: "start"; jobs: { task: number; job: Job }[] }
  | { type: "recall"; tasks: number[] }
  | { type: "seal"; trees: Tree[] }
  | { type: "deliver"; task: number; trees: Tree[]; shares: Share[]; apply: boolean };

/** The handling of one event. Consequences go on the agenda, so no chain of phases deepens the stack. */
export interface Turn {
  plan: Plan;
  state: State;
  effects: Effect[];
  agenda: [chore: Chore, index: number, target?: number][];
  recalls: number[];
}

export type Chore =
  "openPhases" | "beginPhase" | "settlePhase" | "startCalls" | "returnCall" | "streamItem" | "releaseTask";
