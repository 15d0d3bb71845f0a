// The plan: what the compiler makes of a workflow, and all that the runtime sees of it.

import type { Json, JsonObject, Literal } from "../common/json.ts";
import type { FILTERS, FilterName, THINKING_LEVELS } from "../common/vocabulary.ts";

export const PLAN_VERSION = 2;

/** Plain JSON, and all that a run needs: roles and called workflows are copied in. */
export interface Plan extends Workflow {
  /** Version 2 only adds to version 1, so a stored plan of either runs as it is. */
  version: 1 | typeof PLAN_VERSION;
  /** Covers everything else in the plan, so layout and comments do not change it. */
  hash: string;
  /** Every workflow that is called, directly or not, once each, and every block. Each comes after those that it uses. */
  callees: Workflow[];
}

export interface Workflow {
  name: string;
  /** Set on the body of a block, which has the id of its phase as its name, and no parameters. */
  block?: true;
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
  /** It is the `max` of a repeat, so it must be a number of rounds whatever its schema allows. */
  rounds?: true;
}

/** Self-contained: every `$ref` in it resolves within it. */
export type JsonSchema = JsonObject | boolean;

/** An index into the same workflow's `phases`. */
export type PhaseIndex = number;

export interface Phase {
  id: string;
  kind: "single" | "fanout" | "repeat";
  over?: Value;
  /** A repeat's most rounds: a constant, or a reference to an argument. */
  max?: Value;
  until?: Reference;
  /** Nothing reads the repeat's `done`, so if that is false it counts as a false `require`. */
  mustFinish?: true;
  /** Nothing reads the `approved` of its question, so a refusal counts as a false `require`. */
  mustBeApproved?: true;
  /** The message for a false `require`, or for what counts as one. */
  otherwise?: Template;
  /** Its step reads its own `results`, `completed` or `last`, so an item's work is known only once the one before has ended. */
  readsEarlier?: true;
  when?: Reference;
  require?: Reference;
  concurrency?: number;
  writeIsolation?: string;
  isolation?: "worktree";
  /** Absent when the patches of its worktrees are applied. */
  delivery?: "hold" | "branch";
  /** The agent for a patch that clashes: one of its worktrees', or one that its step applies. */
  resolve?: AgentSpec;
  step: Step;
  /** The earlier phases of its own level that it reads, from inside its block too, ascending. */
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
  /** How many items or rounds it has if it runs, whatever the arguments and results. */
  items: Bounds;
}

export interface Bounds {
  min: number;
  /** Null when unbounded. */
  max: number | null;
}

export type Step = PromptStep | CommandStep | CallStep | BlockStep | ValueStep | ApplyStep | AskStep;

interface StepBase {
  summary: Template;
  writes: Writes;
}

interface JobBase extends StepBase {
  /** A folder in the project, relative to the run's working directory. */
  cwd?: Template;
  /** In milliseconds. */
  timeout?: number;
}

export interface PromptStep extends JobBase {
  form: "prompt";
  prompt: Text;
  /** With `chosen`, only its schema is exact, and its tools are those of all the roles. `agentFor` gives an item's own. */
  agent: AgentSpec;
  /** The step's keys, unmerged, when one of them is a reference. */
  chosen?: ModelKeys & { tools?: string[]; role?: string | Choice; roles: RoleSpec[] };
  /** What changes for one more attempt at a job that was dropped. */
  fallback?: ModelKeys;
  votes?: { count: number; on: string };
  /** A later run may reuse its answers. */
  cache?: true;
}

export interface ModelKeys {
  model?: string | Choice;
  thinkingLevel?: string | Choice;
}

/** All the texts that a value can be: these, and those at these paths in the workflow's arguments. */
export interface Options {
  values: string[];
  arguments: Path[];
}

/** A reference whose values can be listed before the run. */
export interface Choice extends Options {
  reference: Reference;
  /** It may be null, which means that the key is not given. */
  optional?: true;
}

export interface RoleSpec {
  name: string;
  instructions: string;
  tools?: string[];
  /** A tier or a model pattern, perhaps with `:level`. */
  model?: string;
  thinkingLevel?: ThinkingLevel | "auto";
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

export interface CommandStep extends JobBase {
  form: "command";
  command: Template[];
  /** It was written as `shell`, so `command` is `sh`, `-c` and the script. */
  shell?: true;
  env?: [name: string, value: Template][];
  stdin?: Text;
  /** Its two streams are joined, and only so many bytes at their end are kept. */
  tail?: number;
  /** What its standard output must be, as JSON. */
  schema?: JsonSchema;
}

export interface CallStep extends StepBase {
  form: "call";
  /** An index into the plan's `callees`. */
  callee: number;
  args: Value;
  /** For each path in the callee's arguments that chooses a model, level or role: what this call can pass there. */
  passes?: (Options & { path: Path })[];
}

/** Runs as a call does, but its phases keep the workflow's arguments and may read the levels around them. */
export interface BlockStep extends StepBase {
  form: "block";
  /** An index into the plan's `callees`. */
  callee: number;
}

export interface ValueStep extends StepBase {
  form: "value";
  value: Value;
}

export interface ApplyStep extends StepBase {
  form: "apply";
  /** A patch or a list of them. */
  patches: Reference;
  /** The most patches that it can be. Null when unbounded. */
  most: Bounds["max"];
}

/** Without a schema it is an approval. */
export interface AskStep extends StepBase {
  form: "ask";
  question: Text;
  schema?: JsonSchema;
  draft?: Value;
}

export type Writes =
  | { kind: "nothing" /** The author wrote `writes: []`, which also cuts off the network. */; declared: boolean }
  | { kind: "paths"; entries: Template[] }
  /**
   * A call or a block whose writes, at any depth, depend only on what comes from outside it: the arguments of a call,
   * or the levels around a block. So the set is known when it begins.
   */
  | { kind: "callee" }
  | { kind: "anything" };

/** Text and references in order. Text parts are never empty and never adjacent. */
export type Template = (string | Reference)[];

/** A template that may also hold lines that are repeated or conditional. */
export type Text = (string | Reference | Lines)[];

/** Gives its lines with a line end between them. */
export interface Lines {
  lines: Line[];
}

export type Line =
  Template | { each: Reference; as: string; lines: Line[] } | { if: Reference; lines: Line[]; else: Line[] };

/** JSON in which strings are templates. A part without references is one `constant`. */
export type Value =
  | { kind: "constant"; value: Json }
  | { kind: "reference"; reference: Reference }
  | { kind: "text"; template: Text }
  | { kind: "list"; elements: Value[] }
  | { kind: "object"; members: [key: string, value: Value][] }
  /** In `over`: every combination of the elements of these lists, with the last key varying fastest. */
  | { kind: "product"; members: [key: string, list: Value][] };

export interface Reference extends Selector {
  /** Its printed form, with the braces, for messages and pictures. */
  text: string;
  test?: Test;
  filters: Filter[];
  /** It passes through a union that only some branches fit, so a value that does not fit gives null. */
  lenient?: true;
}

export interface Selector {
  root: Root;
  path: Path;
}

/** `up` counts the blocks between the reference and the level that it reads. */
export type Root =
  | "args"
  /** The item of the phase whose own step holds the reference. */
  | "item"
  | PhaseIndex
  | { up: number; phase: PhaseIndex }
  /** Where the work stands in the phase that encloses the reference at that level. */
  | { up: number; own: OwnField }
  /** The name that an `each` line gives its element. */
  | { variable: string };

export type OwnField = "item" | "index" | "round" | "results" | "completed" | "last";

/** A field's name, an index, `EACH` for `[]`, or `LENGTH`. The empty path is the element itself. */
export type Path = (string | number | typeof EACH | typeof LENGTH)[];
export const EACH = null;
/** `.length` where the type has no such field. An object that turns out to have one still gives it. */
export const LENGTH = true;

type Comparison = "==" | "!=" | "<" | "<=" | ">" | ">=";

export type Test =
  | { operator: Comparison; value: Literal }
  | { operator: "in" | "not in"; values: Literal[] }
  | { operator: Comparison | "in" | "not in"; selector: Selector };

/** What a filter holds, for each form of operands. */
export interface Operands {
  condition: { path: Path; test?: Test };
  path: { path: Path };
  optionalPath: { path: Path };
  order: { path: Path; descending: boolean; order?: Literal[] };
  size: { size: number };
  count: { size: number };
  selector: { selector: Selector };
  text: { text: string };
  value: { value: Literal } | { selector: Selector };
  nothing: unknown;
}

export type Filter<Name extends FilterName = FilterName> = {
  [Each in Name]: { name: Each; resultTest?: Test } & Operands[(typeof FILTERS)[Each]["takes"]];
}[Name];
