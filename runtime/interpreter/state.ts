import type { Json, JsonObject } from "../../ir/common/json.ts";
import type { Item } from "../../ir/evaluation/items.ts";
import type { Conditions } from "../../ir/plan/order.ts";
import type { Phase, Step, Workflow } from "../../ir/plan/plan.ts";
import type { WriteSet } from "../../ir/writes/write-set.ts";
import type { AgentJob, Delivered, Evidence, Failure, Patch, Settled, Share, Tree } from "../contracts/job.ts";
import type { AgentId } from "../identity/agent-id.ts";
import { fixed, List, type Table } from "./table.ts";

export interface Options extends Conditions {
  concurrency: number | "auto";
  maxAgents: number;
  maxCost?: number;
  /** Lets an inserted absolute path below it stand in a write set. */
  cwd?: string;
  /** Votes stop at a majority, and jobs say what they share. Absent in runs that were stored before there was either. */
  optimise?: boolean;
  /** Before a job is queued, ask whether an earlier attempt can be reused for it. */
  resuming: boolean;
}

/**
 * Frames, phases and tasks refer to each other by their index in these tables. Frame 0 is the top workflow. Each entry
 * keeps what never changes under `facts`.
 */
export interface State {
  options: Readonly<Options>;
  frames: Table<Frame>;
  phases: Table<PhaseRun>;
  tasks: Table<Task>;
  /** Phases with a job that could start, by ascending rank. */
  ready: { rank: number; phases: List }[];
  running: number;
  /** Started, and spent, over the run's whole life. */
  agents: number;
  cost: number;
  /** Once set, no job starts. */
  stop?: Stop;
}

export type Stop =
  | { status: "paused" | "cancelled"; reason: string }
  /** `needed`: the dollars spent, or the agents that the run is now sure to start. */
  | { status: "paused"; limit: "maxAgents" | "maxCost"; needed: number };

/** One execution of one workflow or block. */
export interface Frame {
  facts: Readonly<FrameFacts>;
  /** The first `opened` phases have passed the gates before them, and `live` of those have not settled. */
  opened: number;
  live: number;
  /** The last opened phase is a gate, so the next must wait until it settles. */
  gated: boolean;
  /** A hash of every write made so far, by its callers too. */
  priorWritesHash: string;
  /** When work in it last wrote, by the journal's clock, or -1. */
  lastWrite: number;
  /** A phase was lost. */
  lost: boolean;
  /** Why no more phases run, once one was `unmet`. */
  halted?: string;
  conclusion?: Readonly<{ value: Json; report: Json; failure?: string }>;
}

export interface FrameFacts {
  workflow: Workflow;
  args: JsonObject;
  firstPhase: number;
  /** The task that called it, and that task's facts. */
  caller?: number;
  call?: TaskFacts;
  /** The steps that remain in its callers once it ends. */
  rank: number;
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
  /** Set when it begins, unless it is skipped. */
  context?: Readonly<PhaseContext>;
  /** Item tasks, in the order in which they were found. `complete` once no more can come. */
  items: List;
  complete: boolean;
  unended: number;
  /** Tasks that wait only for a slot, how many have one, and whether it stands in the state's `ready` list. */
  queue: List;
  active: number;
  isReady: boolean;
  /** In a phase of agents, how many are sure to run and have not started. */
  unstarted: number;
  /** How many of its items' worktrees have been delivered. */
  delivered: number;
  verdict?: PhaseVerdict;
  outputs?: Readonly<Outputs>;
}

export function newPhaseRun(facts: PhaseRun["facts"]): PhaseRun {
  return {
    facts: fixed(facts),
    status: "waiting",
    waits: 0,
    waiters: [],
    streams: [],
    items: List.EMPTY,
    complete: false,
    unended: 0,
    queue: List.EMPTY,
    active: 0,
    isReady: false,
    unstarted: 0,
    delivered: 0,
  };
}

/** What all the tasks of one phase share. Items that take turns each have their own. */
export interface PhaseContext {
  /** The phase's index in the table. */
  phase: number;
  spec: Phase;
  frame: FrameFacts;
  /** The step, with what is the same for every item filled in. */
  step: Step;
  /** The frame's when the phase began, with the writes of the earlier turns. */
  priorWritesHash: string;
  /** How many items or rounds it has at most, unless they are streamed. */
  count?: number;
  shared?: AgentJob["shared"];
  /** All the items or rounds, if each becomes a task only when the one before it has ended. */
  turns?: FoundItem[];
  /** The turn before this one. */
  earlier?: Earlier;
}

/** An item that has ended. They form a chain, so that adding one takes constant time and changes no earlier state. */
export interface Earlier {
  facts: TaskFacts;
  ending: Ending;
}

/** An item about to become a task. With an `error` it is dropped at once. */
export type FoundItem = Pick<TaskFacts, "item" | "origin"> & { error?: string };

/** Why a phase did not simply run. `broken`: a reference could not be evaluated. `unmet`: its `require` was false, or it had to finish its rounds and did not. */
export interface PhaseVerdict {
  kind: "skipped" | "lost" | "broken" | "unmet";
  reason: string;
  skipsReaders: boolean;
}

/** What later phases read. */
export type Outputs = {
  results: Json[];
  result: Json;
  completed: { agentId: string; item?: Json; result: Json; patch?: Patch; branch?: string | null }[];
  failures: Failure[];
  /** Null if it is not known. */
  changed: string[] | null;
  /** Of a repeat. */
  last?: Json;
  done?: boolean;
};

/** An item, a round, a voter, a fallback or a resolver. It is a job if its step is one and it has no voters. */
export interface Task {
  facts: Readonly<TaskFacts>;
  status: "waiting" | "running" | "undelivered" | "ended";
  /** How many things it waits for before it is queued: a decision on reuse, and earlier items that write. */
  waits: number;
  /** When the items that it waited for last wrote, or -1. */
  writeBefore: number;
  /** The voters that it has needed so far, and how many of them have not ended. */
  voters?: List;
  voting: number;
  /** `continue`: it goes on from an earlier process, so it is no new agent. `ask-again`: see `applyDecision`. */
  reuse?: "continue" | "ask-again";
  /** The frame of its call. */
  callee?: number;
  /** The task of its second attempt, whose outcome becomes its own. */
  fallback?: number;
  /** The worktrees that it delivers, once it has ended, and what has become of the first of them. */
  delivery?: DeliveryProgress;
  /** The tasks that resolve their clashes. */
  resolvers?: List;
  ending?: Readonly<Ending>;
}

export type DeliveryProgress = Readonly<{ parcels: Parcel[]; done: Delivered[] }>;

/** A worktree to deliver. For `apply`, it has the changes of the held patch with this diff. */
export type Parcel = { tree: Tree; diff?: string };

export function newTask(facts: TaskFacts, waits = 0): Task {
  return { facts: fixed(facts), status: "waiting", waits, writeBefore: -1, voting: 0, ending: undefined };
}

export interface TaskFacts {
  id: AgentId;
  context: PhaseContext;
  /** A round's is its number. */
  item: Item;
  /** Its place among the phase's items, unless they are streamed. */
  index: number;
  /** For a voter, its item. */
  parent?: number;
  /** For a fallback, the task whose job was dropped, and how that ended. */
  first?: { task: number; ending: Ending & { outcome: { status: "dropped" } } };
  /** For a resolver, the item whose worktree clashed, that worktree's id, and the clash. */
  resolves?: { task: number; tree: string; clash: Delivered & { status: "conflict" } };
  /** It was added for an item that had begun, and may hold a worktree, so it goes to the front of the queue. */
  urgent?: true;
  /** The item of another phase that it came from. */
  origin?: AgentId;
  writes?: WriteSet;
  /** Later items that must wait for it to end. */
  followers?: number[];
  /** In a phase that is not pure: the id of its worktree, and part of the ids of those in its call. */
  treeId?: string;
}

export interface Ending {
  outcome: Settled;
  /** Tells what it wrote from what any other execution of the same work wrote. */
  writeId?: string;
  /** When it last wrote, by the journal's clock. */
  lastWrite?: number;
  /** What the earlier attempts in its place changed, since running it again does not undo that. */
  replaced?: Pick<Evidence, "changed" | "changesUnknown">;
  /** Its worktree's changes, in a phase that applies none. */
  held?: { patch: Patch; branch?: string | null };
}
