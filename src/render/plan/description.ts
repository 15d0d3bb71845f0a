import type { Json, JsonObject } from "../../../ir/common/json.ts";
import type { Answer } from "../../../ir/forecast/index.ts";
import type { Bounds, JsonSchema, Phase, Step, Writes } from "../../../ir/plan/plan.ts";
import type { Estimate } from "../../project/estimate.ts";
import type { Settings } from "../../project/settings.ts";

/** What every picture of a plan is drawn from, as plain JSON. */
export interface PlanDescription extends WorkflowDescription {
  hash: string;
  /** The number that a run compares with `maxAgents` before its first request. */
  knownAgents: number;
  /** From earlier runs, if they were looked for. `runs` is what each would come to with these arguments. */
  estimate?: { text: string; runs: Estimate };
  /** What a person should know before running it. */
  notes: string[];
  /** Every workflow that is called, once each, described for any arguments. */
  callees: WorkflowDescription[];
}

/** The phases of a workflow or of a block. */
export interface LevelDescription {
  agents: Bounds;
  phases: PhaseDescription[];
  edges: Edge[];
  /** As written, with its references. */
  return: Json;
}

export interface WorkflowDescription extends LevelDescription {
  name: string;
  description?: string;
  /** `value` is absent while it is unknown. */
  params: { name: string; required: boolean; value?: Json }[];
  report?: Json;
}

/**
 * `data`: reads results. `stream`: takes each result as it arrives. `failures`: reads the failures.
 * `condition`: reads results only in `when`, `require`, `until` or `otherwise`. `order`: waits without reading.
 */
export type EdgeKind = "data" | "stream" | "failures" | "condition" | "order";

export interface Edge {
  from: string;
  to: string;
  kind: EdgeKind;
}

export interface PhaseDescription {
  id: string;
  kind: Phase["kind"];
  form: Step["form"];
  /** One sentence on how a fan-out works. */
  gist?: string;
  runs: Answer;
  over?: Json;
  /** `over` is an object of lists, and the items are every combination. */
  combinations?: true;
  /** A repeat's most rounds: a number, or a reference to an argument that was not given. */
  max?: Json;
  until?: string;
  /** The run fails if the repeat ends without being done. */
  mustFinish?: true;
  when?: string;
  require?: string;
  otherwise?: string;
  concurrency?: number;
  /** Its items or rounds. */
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
  /** The phases written inside it, for any one item or round. */
  block?: LevelDescription;
  writes: { kind: Writes["kind"]; enforcement: string[] };
  writeIsolation?: string;
  isolation?: "worktree";
  delivery?: Phase["delivery"];
  /** The agent that settles a patch which clashes. */
  resolve?: Pick<AgentDescription, "model" | "thinkingLevel" | "role">;
  /** In milliseconds. */
  timeout?: number;
  /** What a person gives: an approval, or an answer that fits `schema`. */
  asks?: "approval" | "answer";
  /** The run fails if the approval is refused. */
  mustBeApproved?: true;
  /** Of a command's output or a person's answer. An agent's is in `agent`. */
  schema?: JsonSchema;
  /** What the optimisation pass decided, as sentences. */
  saves: string[];
  /** The step, with what the arguments settle filled in. */
  step: Assignment;
  /** A fan-out's first items, if no result decides them. `items` counts them all. */
  known?: (Assignment & { item: Json })[];
}

export interface ModelDescription {
  /** As written, which may be a reference. Absent for the default model. */
  requested?: string;
  /** Absent for the default model, for a tier that no setting maps, and where there are `options`. */
  resolved?: string;
  text: string;
  /** What a reference can turn out to be. */
  options?: ModelDescription[];
}

export interface AgentDescription {
  model: ModelDescription;
  /** Here and in `role`, a reference is followed by what it can be. */
  thinkingLevel?: string;
  role?: string;
  /** The instructions of each role that it can have. */
  roles: { name: string; instructions: string }[];
  /** What changes for one more attempt at a dropped item. */
  fallback?: { model?: ModelDescription; thinkingLevel?: string };
  /** With a `role` that is a reference, those of all the roles. */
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
  value?: Json;
  /** The script of a `shell` step, which `command` runs. */
  shell?: string;
  cwd?: string;
  env?: Record<string, string>;
  stdin?: string;
  tail?: number;
  /** The reference to the patches. */
  apply?: string;
  question?: string;
  draft?: Json;
  /** What references choose for one known item: its model, level and role. */
  chosen?: string[];
  writes?: string[];
  /** The references, and the markers such as `[if {…}]`, that it still holds because only a run can settle them. */
  awaits: string[];
}

export interface PlanOptions {
  /** With them, defaults apply. A missing argument stays unknown. */
  args?: JsonObject;
  /** Without them, tiers are not resolved and no limit is compared. */
  settings?: Pick<Settings, "sandbox" | "maxAgents"> & Partial<Pick<Settings, "models" | "concurrency">>;
  estimate?: Estimate;
  sequential?: boolean;
}
