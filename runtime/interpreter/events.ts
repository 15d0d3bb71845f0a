// What goes into the interpreter and what comes out.

import type { JsonObject } from "../../ir/common/json.ts";
import type { Plan } from "../../ir/plan/plan.ts";
import type { Delivered, Job, Outcome, Share, Tree } from "../contracts/job.ts";
import type { Ending, State, Stop } from "./state.ts";

export type Event =
  | { type: "begin"; args: JsonObject }
  /** `cost` is all that the run has spent, by running agents too. */
  | { type: "ended"; jobs: EndedJob[]; cost: number }
  | { type: "decided"; decisions: ReuseDecision[] }
  | { type: "delivered"; task: number; delivery: Delivered }
  | { type: "stop"; stop: Stop };

export type Effect =
  | { type: "start"; jobs: { task: number; job: Job }[] }
  | { type: "decide-reuse"; tasks: number[] }
  /** Save this worktree's changes and free its folder, as its turn to be delivered has not come. Needs no answer. */
  | { type: "seal"; trees: Tree[] }
  | { type: "deliver"; task: number; trees: Tree[]; shares: Share[]; apply: boolean };

export type EndedJob = { task: number; outcome: Outcome } & Omit<Ending, "outcome">;

export type ReuseDecision = { task: number } & (
  | { action: "run" | "continue" }
  | { action: "reuse"; ending: Ending }
  | { action: "block"; reason: string }
);

/** The handling of one event. Consequences go on the agenda, so no chain of phases deepens the stack. */
export interface Transition {
  plan: Plan;
  state: State;
  effects: Effect[];
  agenda: [event: InternalEvent, index: number, target?: number][];
  /** The tasks for one `decide-reuse` effect. */
  undecided: number[];
}

export type InternalEvent =
  | "openPhases"
  | "beginPhase"
  | "settlePhase"
  | "startWithoutSlots"
  | "returnCall"
  | "streamItem"
  | "nextTurn"
  | "releaseTask";
