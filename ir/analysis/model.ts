// The model of a workflow, which analysis builds and which the checks and the language server read.

import type {
  FilterSyntax,
  NameSyntax,
  ReferenceSyntax,
  SegmentSyntax,
  SelectorSyntax,
} from "../../grammar/reference.ts";
import type { Placeholder } from "../../grammar/template.ts";
import type { Span, StringNode } from "../../grammar/tree.ts";
import type { Json } from "../common/json.ts";
import type { Reporter } from "../diagnostics/reporter.ts";
import type { JsonSchema, Path, Phase, Reference, Selector, Value, Workflow } from "../plan/plan.ts";
import type { PhaseKey } from "../plan/references.ts";
import type { NamedSchema } from "../schemas/schemas.ts";
import type { PhaseTypes } from "../types/built-in.ts";
import type { Demand } from "../types/demand.ts";
import type { Type } from "../types/type.ts";
import type { CheckedObject } from "./checked-object.ts";
import type { Role } from "./library.ts";

/** A workflow with its names resolved and its types inferred, as far as its mistakes allow. */
export interface WorkflowModel {
  /** A mistake may hide a reference or a name, so no check may call anything unread or unused. */
  readonly incomplete: boolean;
  keys: CheckedObject;
  parameters: Map<string, Parameter>;
  schemas: Map<string, NamedSchema>;
  /** All the phases in source order, those in blocks included. */
  phases: PhaseModel[];
  topLevel: PhaseModel[];
  variables: Variable[];
  /** Every reference, in the order of the phases. */
  uses: Use[];
  /** Braces that are text, though they look like a reference. */
  doubtful: Placeholder[];
  /** The same in `shell` scripts. */
  inScripts: Placeholder[];
  return: Value;
  report: Value | undefined;
  typeOfValue(value: Value): Type;
}

export interface Parameter {
  name: string;
  /** Absent in a workflow without `params`. */
  declaration: StringNode | undefined;
  mentions: Span[];
  type: Type;
  schema: JsonSchema | Demand;
  default: Json | undefined;
  /** It is the `max` of a repeat. */
  rounds: boolean;
  /** It is run as a script, here or in a callee. */
  script: boolean;
  /** The paths from `args` at which it chooses a model, a level or a role. */
  chooses: Path[];
}

/** The name that an `each` line gives its element. */
export interface Variable {
  name: string;
  declaration: StringNode;
  mentions: Span[];
  type: Type;
  phase: PhaseSymbol | undefined;
}

/** A phase as references see it. */
export interface PhaseSymbol extends PhaseTypes {
  /** Its place among the phases of its own level. */
  index: number;
  /** The phase whose block holds it, and how many blocks do. */
  parent: PhaseSymbol | undefined;
  depth: number;
  id: string;
  declaration: StringNode | undefined;
  kind: Phase["kind"];
  /** A repeat, or a fan-out with `concurrency: 1`: its step may read the results before it. */
  ordered: boolean;
  /** The type of those results. It holds `result`, and is known before the step is checked. */
  earlier: Type;
  /** The last segment of `over`, if a `[]` after it would make one list of a list of lists. */
  overEnd?: Span | undefined;
  /** For a block without `return`: the phase whose `results` it gives. */
  returnsResultsOf?: PhaseSymbol | undefined;
  /** The reads of what it gives once it has ended. */
  reads: Read[];
  /** The fields that are read from inside its own step or `until`, and `item`. */
  ownReads: Read[];
}

export interface PhaseModel {
  symbol: PhaseSymbol;
  keys: CheckedObject;
  stepKeys: CheckedObject;
  /** Safe to run only when the workflow has no error. */
  lowered: Phase;
  /** Its own references, and those with the ones in its block. */
  uses: Use[];
  usesWithin: Use[];
  /** The phases of its block. */
  inner: PhaseModel[];
  /** The steps on the longest path through one item. */
  length: number;
  /** A fan-out whose items may run at the same time. */
  concurrent: boolean;
  /** The role that it names, or all that a reference may choose. */
  roles: Role[];
  callee: Callee | undefined;
}

/** A workflow that has compiled without an error, as its callers see it. */
export interface Callee {
  /** Its place in the plan's `callees`. */
  index: number;
  workflow: Workflow;
  parameters: Map<string, Parameter>;
  value: Type;
  purity: Phase["purity"];
  writes: "nothing" | "callee" | "anything";
  rank: number;
  /** How deep the calls go below it. */
  height: number;
}

export type UseKey = PhaseKey | "role" | "thinkingLevel" | "shell" | "env" | "stdin" | "draft" | "return" | "report";

/** Where a reference stands. */
export interface ReferencePosition {
  key: UseKey;
  /** Absent in the workflow's `return` and `report`. For a block's `return`, the phase that has the block. */
  phase: PhaseSymbol | undefined;
  /** Its string is one line of a longer text. */
  inLine?: boolean | undefined;
  /** The names of the `each` lines around it. */
  variables?: Variable[] | undefined;
}

/** One reference in the text. */
export interface Use extends ReferencePosition {
  node: StringNode;
  syntax: ReferenceSyntax;
  foreignSyntax: Placeholder["foreignSyntax"];
  /** For one that does not parse: the valid reference that was probably meant. */
  correction?: string | undefined;
  /** It has no error of its own. Otherwise its type is unknown, and `lowered` means nothing. */
  valid: boolean;
  lowered: Reference;
  type: Type;
  reads: Read[];
  /** It tests or compares a child's final text. */
  judgesProse: boolean;
}

/** One selector of a reference. */
export interface Read {
  use: Use;
  selector: SelectorSyntax;
  /** `own` is a field of a phase, read from inside it. A phase itself is read once it has ended. */
  root: "args" | "item" | "own" | "variable" | PhaseSymbol;
  /** For `item` and `own`: whose. */
  of?: PhaseSymbol | undefined;
  lowered: Selector;
  /** The phase's field or the parameter. Absent for the whole, and where a mistake leaves it open. */
  field: string | undefined;
}

/** Syntax whose type is kept for editors. A filter's `path` gets the type of the element that it starts from. */
export type Typed = NameSyntax | SegmentSyntax | FilterSyntax | FilterSyntax["path"];

/** What references are resolved against. */
export interface Scope {
  reporter: Reporter;
  phases: Map<string, PhaseSymbol>;
  parameters: Map<string, Parameter>;
  /** Those of the `each` lines so far. */
  variables: Variable[];
  /** Without `params`, a use declares its parameter. */
  implicitParameters: boolean;
  /** The references in prompts whose root is near no known name. They are reported together. */
  placeholders?: Use[] | undefined;
  /** Set while types are only being inferred, when nothing is recorded but whether earlier results were read. */
  trial?: { readsEarlier: boolean };
  /** Kept only for an editor. */
  types: Map<Typed, Type> | undefined;
}

export type Check = (workflow: WorkflowModel, reporter: Reporter) => void;

/** Whether the reference tells one item of the fan-out from another. */
export function readsItemOf(phase: PhaseSymbol, { reads }: Use): boolean {
  return reads.some(({ of }) => of === phase);
}

export function isEarlierField(field: string | undefined): boolean {
  return field === "results" || field === "completed" || field === "last";
}

/** The phases with those of their blocks, in source order. */
export function withInner(phases: PhaseModel[], all: PhaseModel[] = []): PhaseModel[] {
  for (const phase of phases) {
    all.push(phase);
    withInner(phase.inner, all);
  }
  return all;
}

/** The phases of the top level, and those of each block. */
export function levelsOf({ topLevel, phases }: WorkflowModel): PhaseModel[][] {
  return [topLevel, ...phases.map(({ inner }) => inner).filter(({ length }) => length > 0)];
}

export function readsResults({ field }: Read): boolean {
  return field !== "failures";
}

export function readsFailures({ field }: Read): boolean {
  return field === "failures" || field === undefined;
}
