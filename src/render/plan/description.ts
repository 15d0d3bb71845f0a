import type { Json } from "../../../ir/common/json.ts";
import type { Answer } from "../../../ir/forecast/index.ts";
import type { Bounds, JsonSchema, Step, Writes } from "../../../ir/plan/plan.ts";

/** What every picture of a plan is drawn from, as plain JSON. */
export interface PlanDescription extends WorkflowDescription {
  hash: string;
  /** The number that a run compares with `maxAgents` before its first request. */
  knownAgents: number;
  /** What a person should know before running it. */
  notes: string[];
  /** Every workflow that is called, once each, described for any arguments. */
  callees: WorkflowDescription[];
}

export interface WorkflowDescription {
  name: string;
  description?: string;
  /** `value` is absent while it is unknown. */
  params: { name: string; required: boolean; value?: Json }[];
  agents: Bounds;
  phases: PhaseDescription[];
  edges: Edge[];
  /** As written, with their references. */
  return: Json;
  report?: Json;
}

/**
 * `data`: reads results. `stream`: takes each result as it arrives. `failures`: reads the failures.
 * `condition`: reads results only in `when` or `require`. `order`: waits without reading.
 */
export type EdgeKind = "data" | "stream" | "failures" | "condition" | "order";

export interface Edge {
  from: string;
  to: string;
  kind: EdgeKind;
}

export interface PhaseDescription {
  id: string;
  kind: "single" | "fanout";
  form: Step["form"];
  runs: Answer;
  over?: Json;
  when?: string;
  require?: string;
  concurrency?: number;
  items: Bounds;
  agents: Bounds;
  /** From 1. Phases of one stage may overlap, and every edge leads to a later stage. */
  stage: number;
  /** When it starts, and why not sooner. */
  starts: string[];
  /** The phases that may run at the same time as it. Absent in a workflow of more than 256 phases. */
  overlaps?: string[];
  agent?: AgentDescription;
  /** The workflow that it calls. */
  calls?: string;
  writes: { kind: Writes["kind"]; enforcement: string[] };
  writeIsolation?: string;
  isolation?: "worktree";
  /** The step, with what the arguments settle filled in. */
  step: Assignment;
  /** A fan-out's first items, if no result decides them. `items` counts them all. */
  known?: (Assignment & { item: Json })[];
}

export interface AgentDescription {
  /** `resolved` is absent for the default model, and for a tier when no settings were given. */
  model: { requested?: string; resolved?: string; text: string };
  thinkingLevel?: string;
  role?: string;
  tools: string[];
  /** The tools that come from extensions, which nothing confines. */
  unconfined: string[];
  votes?: { count: number; on: string };
  schema?: JsonSchema;
}

export interface Assignment {
  summary: string;
  prompt?: string;
  command?: string[];
  args?: Json;
  writes?: string[];
  /** The references that still stand in it, because only a run gives their values. */
  awaits: string[];
}
