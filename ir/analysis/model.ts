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
import type { JsonSchema, Phase, Reference, Value, Workflow } from "../plan/plan.ts";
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
  phases: PhaseModel[];
  /** Every reference, in the order of the phases. */
  uses: Use[];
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
}

/** A phase as references see it. */
export interface PhaseSymbol extends PhaseTypes {
  index: number;
  id: string;
  declaration: StringNode | undefined;
  kind: Phase["kind"];
  reads: Read[];
}

export interface PhaseModel {
  symbol: PhaseSymbol;
  keys: CheckedObject;
  stepKeys: CheckedObject;
  /** Safe to run only when the workflow has no error. */
  lowered: Phase;
  uses: Use[];
  /** A fan-out whose items may run at the same time. */
  concurrent: boolean;
  role: Role | undefined;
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

export type UseKey =
  "over" | "when" | "require" | "summary" | "prompt" | "command" | "writes" | "args" | "return" | "report";

/** Where a reference stands. */
export interface ReferencePosition {
  key: UseKey;
  /** Absent in `return` and `report`. */
  phase: PhaseSymbol | undefined;
}

/** One reference in the text. */
export interface Use extends ReferencePosition {
  node: StringNode;
  syntax: ReferenceSyntax;
  foreignSyntax: Placeholder["foreignSyntax"];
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
  root: "args" | "item" | PhaseSymbol;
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
  /** Without `params`, a use declares its parameter. */
  implicitParameters: boolean;
  /** Kept only for an editor. */
  types: Map<Typed, Type> | undefined;
}

export type Check = (workflow: WorkflowModel, reporter: Reporter) => void;

export function readsItem({ reads }: Use): boolean {
  return reads.some(({ root }) => root === "item");
}

export function readsResults({ field }: Read): boolean {
  return field !== "failures";
}

export function readsFailures({ field }: Read): boolean {
  return field === "failures" || field === undefined;
}
