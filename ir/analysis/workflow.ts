import { SHAPES } from "../../grammar/schema.ts";
import { memberOf, type Node } from "../../grammar/tree.ts";
import type { Value, Workflow } from "../plan/plan.ts";
import { Schemas } from "../schemas/schemas.ts";
import { phaseField } from "../types/built-in.ts";
import { UNKNOWN } from "../types/type.ts";
import { CheckedObject } from "./checked-object.ts";
import { conform, conformKeys } from "./conform.ts";
import { reportDuplicateKeys } from "./duplicate-keys.ts";
import { linkPhases } from "./graph.ts";
import type { PhaseSymbol, Scope, WorkflowModel } from "./model.ts";
import { declareParameters, lowerParameter } from "./parameters.ts";
import { analysePhase } from "./phase.ts";
import { reportBadIds } from "./phase-ids.ts";
import { type PhaseKeys, readPhaseKeys } from "./phase-keys.ts";
import type { Context } from "./step.ts";
import { Templates } from "./templates.ts";

type Services = Pick<Context, "reporter" | "library" | "call"> & Pick<Scope, "types">;

/** Builds the model of whatever the tree holds, and reports the mistakes of structure, names and types that it meets. */
export function analyseWorkflow(root: Node | undefined, { types, ...services }: Services): WorkflowModel {
  const { reporter } = services;
  const keys = new CheckedObject(root, SHAPES.workflow);
  if (root && !keys.node) conform(root, SHAPES.workflow, "", reporter);
  conformKeys(keys, reporter);
  const declared = keys.get("schemas");
  const schemas = new Schemas(declared?.kind === "object" ? declared : undefined, reporter);
  const params = memberOf(keys.get("args"), "params");
  const parameters = declareParameters(params, schemas, reporter);

  const list = keys.get("phases");
  const written = (list?.kind === "array" ? list.elements : []).map((node) => readPhaseKeys(node, reporter));
  const declarations = written.map((phase, index) => ({ phase, symbol: declarePhase(phase, index) }));
  const implicitParameters = params?.kind !== "object" && params?.kind !== "array";
  const scope: Scope = { reporter, phases: new Map(), parameters, implicitParameters, types };
  const declare = (symbol: PhaseSymbol) => symbol.id && scope.phases.set(symbol.id, symbol);
  for (const { symbol } of declarations.toReversed()) declare(symbol);

  const templates = new Templates(scope);
  const context = { ...services, templates, schemas };
  const phases = declarations.map(({ phase, symbol }) => {
    const model = analysePhase(phase, symbol, context);
    // Of two phases with one id, a later reference more likely means the nearer.
    declare(symbol);
    return model;
  });
  const output = (key: "return" | "report") => {
    const node = keys.get(key);
    return node && templates.value(node, { key, phase: undefined });
  };
  const last = phases.at(-1)?.symbol;
  const fallback = resultsOf(last);
  const value = output("return") ?? fallback;
  const report = output("report");
  linkPhases(phases);
  for (const schema of schemas.named.values()) schemas.finish(schema);
  reportDuplicateKeys(root, reporter);
  reportBadIds(phases, reporter);
  const typeOfValue = (of: Value) =>
    of === fallback ? ((last && phaseField(last, "results")) ?? UNKNOWN) : templates.typeOf(of);
  return {
    incomplete: reporter.incomplete,
    keys,
    parameters,
    schemas: schemas.named,
    phases,
    uses: templates.uses,
    return: value,
    report,
    typeOfValue,
  };
}

function declarePhase({ keys, kind }: PhaseKeys, index: number): PhaseSymbol {
  const declaration = keys.string("id");
  return {
    index,
    id: declaration?.value ?? "",
    declaration,
    kind,
    item: undefined,
    result: UNKNOWN,
    most: Infinity,
    reads: [],
  };
}

function resultsOf(phase: PhaseSymbol | undefined): Value {
  const reference = { root: phase?.index ?? 0, path: ["results"], text: `{${phase?.id}.results}`, filters: [] };
  return { kind: "reference", reference };
}

export function lowerWorkflow({ keys, parameters, phases, return: value, report }: WorkflowModel): Workflow {
  const description = keys.string("description");
  const hint = memberOf(keys.get("args"), "hint");
  return {
    name: keys.string("name")?.value ?? "",
    ...(description && { description: description.value }),
    ...(hint?.kind === "string" && { hint: hint.value }),
    params: [...parameters.values()].map(lowerParameter),
    phases: phases.map(({ lowered }) => lowered),
    return: value,
    ...(report && { report }),
  };
}
