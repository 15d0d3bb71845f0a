// Types and lowers one step.

import { memberOf, type StringNode, stringsOf } from "../../grammar/tree.ts";
import type { Reporter } from "../diagnostics/reporter.ts";
import type { CallStep, PromptStep, Step, Template, Value } from "../plan/plan.ts";
import { ANY_SCHEMA, type Schemas } from "../schemas/schemas.ts";
import { COMMAND_RESULT } from "../types/built-in.ts";
import { PROSE, type Type, UNKNOWN } from "../types/type.ts";
import { lowerAgent, resolveRole } from "./agent.ts";
import type { CheckedObject } from "./checked-object.ts";
import { writesOf, writesOfCall } from "./effects.ts";
import type { Library, Role } from "./library.ts";
import type { Callee, PhaseSymbol } from "./model.ts";
import type { Templates } from "./templates.ts";

export interface Context {
  reporter: Reporter;
  templates: Templates;
  schemas: Schemas;
  library: Library;
  /** Reports why, when the workflow cannot be called. */
  call(name: StringNode): Callee | undefined;
}

interface StepModel {
  step: Step;
  result: Type;
  role?: Role | undefined;
  callee?: Callee | undefined;
}

export function analyseStep(keys: CheckedObject, phase: PhaseSymbol, unisolated: boolean, context: Context): StepModel {
  const { templates } = context;
  const summary = templates.text(keys.string("summary"), { key: "summary", phase });
  const entries = (key: "command" | "writes") =>
    stringsOf(keys.get(key)).map((entry) => templates.text(entry, { key, phase }));
  // A malformed `writes` has been reported, and must not look like `writes: []`.
  const declared = () =>
    keys.get("writes")?.kind === "array" ? entries("writes") : keys.has("writes") ? [[]] : undefined;
  if (keys.has("workflow")) return analyseCall(keys, phase, summary, context);
  if (keys.has("command")) {
    const command = entries("command");
    return {
      step: { form: "command", summary, command, writes: writesOf(declared(), undefined, unisolated) },
      result: COMMAND_RESULT,
    };
  }
  const prompt = templates.lines(keys.get("prompt"), { key: "prompt", phase });
  const name = keys.string("role");
  const role = name && resolveRole(name, context.library, context.reporter);
  const agent = lowerAgent(keys, role);
  const schema = schemaOf(keys, context.schemas);
  if (schema) agent.schema = schema.json;
  const step: PromptStep = {
    form: "prompt",
    summary,
    prompt,
    agent,
    writes: writesOf(declared(), agent.tools, unisolated),
  };
  const count = memberOf(keys.get("votes"), "count");
  const on = memberOf(keys.get("votes"), "on");
  if (count?.kind === "scalar" && on?.kind === "string") step.votes = { count: Number(count.value), on: on.value };
  return { step, role, result: schema?.type ?? (keys.has("prompt") ? PROSE : UNKNOWN) };
}

function schemaOf(keys: CheckedObject, schemas: Schemas) {
  const node = keys.get("schema");
  if (node?.kind === "object") return schemas.inPlace(node);
  if (node?.kind === "string" && node.value) return schemas.byName(node);
  return keys.has("schema") ? ANY_SCHEMA : undefined;
}

function analyseCall(
  keys: CheckedObject,
  phase: PhaseSymbol,
  summary: Template,
  { templates, call }: Context,
): StepModel {
  const name = keys.string("workflow");
  const callee = name?.value ? call(name) : undefined;
  const node = keys.get("args");
  const position = { key: "args", phase } as const;
  const reference = node?.kind === "string" ? templates.reference(node, position, "value") : undefined;
  const listed: Value = node?.kind === "object" ? templates.value(node, position) : { kind: "constant", value: {} };
  const args: Value = reference ? { kind: "reference", reference } : listed;
  const step: CallStep = { form: "call", summary, callee: callee?.index ?? 0, args, writes: writesOfCall(callee) };
  return { step, callee, result: callee?.value ?? UNKNOWN };
}
