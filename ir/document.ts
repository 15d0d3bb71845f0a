// The pipeline for one text: read the JSON, build the model, run the checks, and drop the warnings that are silenced.

import { isLimit, type JsonDocument, readJson } from "../grammar/reader.ts";
import { memberOf } from "../grammar/tree.ts";
import { Calls } from "./analysis/calls.ts";
import type { Library } from "./analysis/library.ts";
import type { Scope, WorkflowModel } from "./analysis/model.ts";
import { analyseWorkflow } from "./analysis/workflow.ts";
import { CHECKS } from "./checks/index.ts";
import { LIMITS } from "./common/limits.ts";
import type { Diagnostic, PromptFile } from "./diagnostics/diagnostic.ts";
import { applyIgnores } from "./diagnostics/ignores.ts";
import { reportJsonFaults } from "./diagnostics/json-faults.ts";
import { Reporter } from "./diagnostics/reporter.ts";

interface Source {
  text: string;
  /** Absent for an inline workflow. */
  file: string | undefined;
}

export interface CheckedDocument {
  json: JsonDocument;
  /** Absent when the text is past a limit or, unless types are kept for an editor, is no JSON. */
  model: WorkflowModel | undefined;
  /** In source order. */
  diagnostics: Diagnostic[];
  files: PromptFile[];
}

export function callsInto(library: Library): Calls {
  const calls: Calls = new Calls(library, (text, file) => checkDocument({ text, file }, library, calls));
  return calls;
}

export function checkDocument(
  { text, file }: Source,
  library: Library,
  calls: Calls,
  types?: Scope["types"],
): CheckedDocument {
  const reporter = new Reporter(text);
  const json = readWithinLimits(text, reporter);
  const tooLarge = reporter.errors > 0 || json.faults.some(({ kind }) => isLimit(kind));
  const readable = reportJsonFaults(json.faults, reporter);
  const analyse = (into: Reporter) => {
    const name = memberOf(json.root, "name");
    const caller = name?.kind === "string" ? name.value : undefined;
    const model = analyseWorkflow(json.root, {
      reporter: into,
      library,
      file,
      types,
      addBlock: (body) => calls.callees.push(body) - 1,
      call: (node) => calls.call(node, caller, into),
    });
    for (const check of CHECKS) check(model, into);
    return model;
  };
  // After a syntax error that garbles the tree, other diagnostics would mostly be its consequences, so they are discarded.
  const wanted = !tooLarge && (readable || types !== undefined);
  const model = wanted ? withinStack(() => analyse(readable ? reporter : reporter.silent()), reporter) : undefined;
  const diagnostics = readable ? applyIgnores(json, reporter) : reporter.diagnostics;
  return { json, model, diagnostics, files: reporter.files };
}

const START = { start: 0, end: 0 };

function readWithinLimits(text: string, reporter: Reporter): JsonDocument {
  if (text.length * 3 > LIMITS.fileBytes && Buffer.byteLength(text) > LIMITS.fileBytes) {
    reporter.report("limit-exceeded", START, `a workflow may be at most ${LIMITS.fileBytes / 2 ** 20} MiB`);
    return { root: undefined, comments: [], faults: [] };
  }
  return readJson(text, LIMITS.nesting, LIMITS);
}

/** Nesting is limited, but a chain of `$ref`s is not, and both the checker and the validator follow it by recursion. */
function withinStack<Result>(work: () => Result, reporter: Reporter): Result | undefined {
  try {
    return work();
  } catch (error) {
    if (!(error instanceof RangeError) || !error.message.includes("call stack")) throw error;
    reporter.report("limit-exceeded", START, "the schemas refer to each other through too long a chain");
    return undefined;
  }
}
