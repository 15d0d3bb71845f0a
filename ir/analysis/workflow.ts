// Builds the model of a whole workflow, and from that its part of the plan.

import { SHAPES } from "../../grammar/schema.ts";
import { memberOf, type Node } from "../../grammar/tree.ts";
import { LIMITS } from "../common/limits.ts";
import type { Value, Workflow } from "../plan/plan.ts";
import { isApproval } from "../plan/steps.ts";
import { Schemas } from "../schemas/schemas.ts";
import { hasBrand } from "../types/built-in.ts";
import { CheckedObject } from "./checked-object.ts";
import { conform, conformKeys } from "./conform.ts";
import { reportDuplicateKeys } from "./duplicate-keys.ts";
import { linkPhases } from "./graph.ts";
import { type Scope, type WorkflowModel, withInner } from "./model.ts";
import { type OutlineServices, outlinePhases, symbolsOf } from "./outline.ts";
import { declareParameters, lowerParameter } from "./parameters.ts";
import { analysePhases, TOP_LEVEL } from "./phase.ts";
import { reportBadIds } from "./phase-ids.ts";
import { reportPlaceholders } from "./placeholders.ts";
import { PromptFiles } from "./prompt-files.ts";
import { lowerReturn } from "./results.ts";
import type { Context } from "./step.ts";
import { Templates } from "./templates.ts";

interface Services
  extends Omit<OutlineServices, "schemas">,
    Omit<Context, "templates" | "cache">,
    Pick<Scope, "types"> {
  /** Where the workflow is saved. Absent for an inline one. */
  file: string | undefined;
}

/** Builds the model of whatever the tree holds, and reports the mistakes of structure, names and types that it meets. */
export function analyseWorkflow(root: Node | undefined, services: Services): WorkflowModel {
  const { reporter, library, file, types, call, addBlock } = services;
  const keys = new CheckedObject(root, SHAPES.workflow);
  if (root && !keys.node) conform(root, SHAPES.workflow, "", reporter);
  conformKeys(keys, reporter);
  const declared = keys.get("schemas");
  const schemas = new Schemas(declared?.kind === "object" ? declared : undefined, reporter);
  const params = memberOf(keys.get("args"), "params");
  const parameters = declareParameters(params, schemas, reporter);

  const outlines = outlinePhases(keys.get("phases"), undefined, { reporter, schemas, call });
  const symbols = symbolsOf(outlines);
  if (symbols.length > LIMITS.phases) {
    reporter.report(
      "limit-exceeded",
      keys.at("phases"),
      `a workflow may have at most ${LIMITS.phases} phases, with those in blocks`,
    );
  }
  const byId = new Map(symbols.toReversed().map((symbol) => [symbol.id, symbol]));
  const implicitParameters = params?.kind !== "object" && params?.kind !== "array";
  const scope: Scope = {
    reporter,
    phases: byId,
    parameters,
    implicitParameters,
    types,
    placeholders: [],
    variables: [],
  };

  const templates = new Templates(scope, new PromptFiles(library, file, reporter));
  const topLevel = analysePhases(outlines, TOP_LEVEL, {
    templates,
    library,
    addBlock,
    cache: keys.flag("cache") ?? false,
  });
  const returned = lowerReturn(keys.get("return"), undefined, outlines, templates);
  const shown = keys.get("report");
  const report = shown && templates.value(shown, { key: "report", phase: undefined });
  linkPhases(topLevel);
  for (const schema of schemas.named.values()) schemas.finish(schema);
  const phases = withInner(topLevel);
  // Only now is it known, since an answer may be read after the blocks around it have returned it.
  for (const { symbol, lowered } of phases) {
    const [result] = isApproval(lowered.step) ? symbol.result.variants : [];
    if (hasBrand(result, "approval") && !result.fieldsRead?.has("approved")) lowered.mustBeApproved = true;
  }
  reportPlaceholders(scope);
  reportDuplicateKeys(root, reporter);
  reportBadIds(phases, reporter);
  return {
    incomplete: reporter.incomplete,
    keys,
    parameters,
    schemas: schemas.named,
    phases,
    topLevel,
    variables: scope.variables,
    uses: templates.uses,
    doubtful: templates.doubtful,
    inScripts: templates.inScripts,
    return: returned.value,
    report,
    typeOfValue: (value: Value) => (value === returned.value ? returned.type : templates.typeOf(value)),
  };
}

export function lowerWorkflow({ keys, parameters, topLevel, return: value, report }: WorkflowModel): Workflow {
  const description = keys.string("description");
  const hint = memberOf(keys.get("args"), "hint");
  return {
    name: keys.string("name")?.value ?? "",
    ...(description && { description: description.value }),
    ...(hint?.kind === "string" && { hint: hint.value }),
    params: [...parameters.values()].map(lowerParameter),
    phases: topLevel.map(({ lowered }) => lowered),
    return: value,
    ...(report && { report }),
  };
}
