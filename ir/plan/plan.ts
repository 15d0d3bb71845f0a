// The plan: what the compiler makes of a workflow, and all that the runtime sees of it.

import type { Json, JsonObject, Literal } from "../common/json.ts";
import type { FILTERS, FilterName, THINKING_LEVELS } from "../common/vocabulary.ts";

export const PLAN_VERSION = 1;

/** Plain JSON, and all that a run needs: roles and called workflows are copied in. */
export interface Plan extends Workflow {
  version: typeof PLAN_VERSION;
  /** Covers everything else in the plan, so layout and comments do not change it. */
  hash: string;
  /** Every workflow that is called, directly or not, once each. */
  callees: Workflow[];
}

export interface Workflow {
  name: string;
  description?: string;
  hint?: string;
  params: Param[];
  phases: Phase[];
  return: Value;
  /** Absent when the report is the run's value. */
  report?: Value;
}

export interface Param {
  name: string;
  /** The author's schema or, without one, what the parameter's uses demand. */
  schema: JsonSchema;
  /** Absent when the parameter is required. */
  default?: Json;
}

/** Self-contained: every `$ref` in it resolves within it. */
export type JsonSchema = JsonObject | boolean;

/** An index into the same workflow's `phases`. */
export type PhaseIndex = number;

export interface Phase {
  id: string;
  kind: "single" | "fanout";
  over?: Value;
  when?: Reference;
  require?: Reference;
  concurrency?: number;
  writeIsolation?: string;
  isolation?: "worktree";
  step: Step;
  /** The earlier phases that any of its references read, ascending. */
  reads: PhaseIndex[];
  /** `sandboxed` is pure only while the sandbox is on. A phase in worktrees is `impure`. */
  purity: "pure" | "sandboxed" | "impure";
  /**
   * Set when its items may start as that phase's items end: neither is impure, both are concurrent
   * fan-outs, `over` is element-wise through `results` or `completed`, and nothing else in this
   * phase but `require` reads that one.
   */
  streamsFrom?: PhaseIndex;
  /** Set when `over` is one reference that begins with that phase's `failures`. */
  recovers?: { phase: PhaseIndex; sameSchema: boolean };
  /** A later phase reads its `failures`, so the run goes on even if every item is dropped. */
  failuresRead: boolean;
  /** Steps on the longest path from here to the end of this workflow, its own and its callee's included. */
  rank: number;
  /** How many items it has if it runs, whatever the arguments and results. */
  items: Bounds;
}

export interface Bounds {
  min: number;
  /** Null when unbounded. */
  max: number | null;
}

export type Step = PromptStep | CommandStep | CallStep;

interface StepBase {
  summary: Template;
  writes: Writes;
}

export interface PromptStep extends StepBase {
  form: "prompt";
  prompt: Template;
  agent: AgentSpec;
  votes?: { count: number; on: string };
}

/** What all of a step's children share, with the role's keys merged under the step's own. */
export interface AgentSpec {
  tools: string[];
  /** A tier or a Pi model pattern, without a `:level` suffix. Absent for the default model. */
  model?: string;
  thinkingLevel?: ThinkingLevel | "auto";
  role?: { name: string; instructions: string };
  schema?: JsonSchema;
}

export type ThinkingLevel = Exclude<(typeof THINKING_LEVELS)[number], "auto">;

export interface CommandStep extends StepBase {
  form: "command";
  command: Template[];
}

export interface CallStep extends StepBase {
  form: "call";
  /** An index into the plan's `callees`. */
  callee: number;
  args: Value;
}

export type Writes =
  | { kind: "nothing" /** The author wrote `writes: []`, which also cuts off the network. */; declared: boolean }
  | { kind: "paths"; entries: Template[] }
  /**
   * Calls only: every phase of the callee writes nothing, or `paths` that read only `args`, or is
   * itself such a call with arguments that read only `args`. So the set is known when the call begins.
   */
  | { kind: "callee" }
  | { kind: "anything" };

/** Text and references in order. Text parts are never empty and never adjacent. */
export type Template = (string | Reference)[];

/** JSON in which strings are templates. A part without references is one `constant`. */
export type Value =
  | { kind: "constant"; value: Json }
  | { kind: "reference"; reference: Reference }
  | { kind: "text"; template: Template }
  | { kind: "list"; elements: Value[] }
  | { kind: "object"; members: [key: string, value: Value][] };

export interface Reference extends Selector {
  /** Its printed form, with the braces, for messages and pictures. */
  text: string;
  test?: Test;
  filters: Filter[];
  /** It passes through a union that only some branches fit, so a value that does not fit gives null. */
  lenient?: true;
}

export interface Selector {
  root: "args" | "item" | PhaseIndex;
  path: Path;
}

/** A field's name, an index, or `EACH` for `[]`. The empty path is the element itself. */
export type Path = (string | number | typeof EACH)[];
export const EACH = null;

export type Test =
  { operator: "==" | "!=" | "<" | "<=" | ">" | ">="; value: Literal } | { operator: "in"; values: Literal[] };

/** What a filter holds, for each form of operands. */
export interface Operands {
  condition: { path: Path; test?: Test };
  path: { path: Path };
  optionalPath: { path: Path };
  order: { path: Path; descending: boolean };
  size: { size: number };
  count: { size: number };
  selector: { selector: Selector };
  nothing: unknown;
}

export type Filter<Name extends FilterName = FilterName> = {
  [Each in Name]: { name: Each } & Operands[(typeof FILTERS)[Each]["takes"]];
}[Name];
