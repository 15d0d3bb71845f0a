// What goes into the interpreter and what comes out.

import type { Json, JsonObject } from "../../ir/common/json.ts";
import type { Plan } from "../../ir/plan/plan.ts";
import type { Delivered, Job, Outcome, Share, Tree } from "../contracts/job.ts";
import type { Ending, State, Stop } from "./state.ts";

export type Event =
  | { type: "begin"; args: JsonObject }
  /** `cost` is all that the run has spent, by running agents too. */
  | { type: "ended"; jobs: EndedJob[]; cost: number }
  | { type: "decided"; decisions: ReuseDecision[] }
  | { type: "delivered"; task: number; delivery: Delivered }
  | { type: "answered"; answers: { task: number; result: Json }[] }
  | { type: "stop"; stop: Stop };

export type Effect =
  | { type: "start"; jobs: { task: number; job: Job }[] }
  | { type: "decide-reuse"; tasks: number[] }
  /** Save this worktree's changes and free its folder, as its turn to be delivered has not come. Needs no answer. */
  | { type: "seal"; trees: Tree[] }
  /** `keep` only saves the changes of an item that was dropped. With `diff`, the tree is a copy of that held patch's. */
  | { type: "deliver"; task: number; trees: Tree[]; shares: Share[]; mode: DeliveryMode; diff?: string }
  /** These tasks wait for a person. */
  | { type: "ask"; tasks: number[] };

export type DeliveryMode = "apply" | "keep" | "hold" | "branch";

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
  /** The tasks for one `ask` effect. */
  asking: number[];
}

export type InternalEvent =
  | "openPhases"
  | "beginPhase"
  | "settlePhase"
  | "startSlotless"
  | "returnCall"
  | "streamItem"
  | "nextTurn"
  | "endItem"
  | "deliverNextItem"
  | "releaseTask";
