import type { Diagnostic } from "./diagnostic.ts";
import type { Plan, Reference, ThinkingLevel } from "./plan.ts";

export interface Role {
  name: string;
  instructions: string;
  tools?: string[];
  /** A tier or a model pattern, perhaps with `:level`. */
  model?: string;
  thinkingLevel?: ThinkingLevel | "auto";
  /** A step with this role may have only the four read tools. */
  readOnly?: boolean;
  /** Absent for a built-in role. */
  file?: string;
}

/** What a workflow may name beyond itself. Asked only when it does. */
export interface Library {
  workflow(name: string): { file: string; text: string } | undefined;
  role(name: string): Role | { broken: string } | undefined;
  workflowNames(): string[];
  roleNames(): string[];
}

export interface Compilation {
  /** In source order. */
  diagnostics: Diagnostic[];
  /** Present exactly when there is no error. */
  plan?: Plan;
}

/** Never throws on any text. */
export declare function compile(text: string, library?: Library): Compilation;

/** One reference, with or without its braces, as the plan's `return` could hold it. */
export declare function compileReference(
  text: string,
  plan: Plan,
): { reference?: Reference; diagnostics: Diagnostic[] };
