// The compiler's entry points: from a workflow's text to its diagnostics and its plan.

import { EMPTY_LIBRARY, type Library } from "./analysis/library.ts";
import { lowerWorkflow } from "./analysis/workflow.ts";
import type { Diagnostic, PromptFile } from "./diagnostics/diagnostic.ts";
import { callsInto, checkDocument } from "./document.ts";
import { hashOf } from "./plan/hash.ts";
import { PLAN_VERSION, type Plan } from "./plan/plan.ts";

export type { Library, Role } from "./analysis/library.ts";

export interface Compilation {
  /** In source order. */
  diagnostics: Diagnostic[];
  /** The prompt files that the workflow names. A span past the end of its own text is in one of them. */
  files: PromptFile[];
  /** Present exactly when there is no error. */
  plan?: Plan;
}

/** Never throws on any text. `file` is where the workflow is saved; an inline one has none. */
export function compile(text: string, library: Library = EMPTY_LIBRARY, file?: string): Compilation {
  const calls = callsInto(library);
  const { model, diagnostics, files } = checkDocument({ text, file }, library, calls);
  if (!model || diagnostics.some(({ severity }) => severity === "error")) return { diagnostics, files };
  const content = { version: PLAN_VERSION, hash: "", ...lowerWorkflow(model), callees: calls.callees } as const;
  return { diagnostics, files, plan: { ...content, hash: hashOf(content) } };
}

/** What `compile` reports, without the cost of a plan. */
export function check(text: string, library: Library = EMPTY_LIBRARY, file?: string): Omit<Compilation, "plan"> {
  const { diagnostics, files } = checkDocument({ text, file }, library, callsInto(library));
  return { diagnostics, files };
}

export function diagnose(text: string, library?: Library, file?: string): Diagnostic[] {
  return check(text, library, file).diagnostics;
}
