import { memberOf, type StringNode, stringsOf } from "../../grammar/tree.ts";
import type { Reporter } from "../diagnostics/reporter.ts";
import type { CallStep, PromptStep, Step, Template, Value } from "../plan/plan.ts";
import { ANY_SCHEMA, type Schemas } from "../schemas/schemas.ts";
import { COMMAND_RESULT } from "../types/built-in.ts";
import { PROSE, type Type, UNKNOWN } from "../types/type.ts";
import { lowerAgent, resolveRole } from "./agent.ts";
import { writesOf, writesOfCall } from "./effects.ts";
import type { Form } from "./form.ts";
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

export function analyseStep(form: Form, phase: PhaseSymbol, unisolated: boolean, context: Context): StepModel {
  const { templates } = context;
  const summary = templates.text(form.string("summary"), { key: "summary", phase });
  const entries = (key: "command" | "writes") =>
    stringsOf(form.get(key)).map((entry) => templates.text(entry, { key, phase }));
  // A malformed `writes` has been reported, and must not look like `writes: []`.
  const declared = () =>
    form.get("writes")?.kind === "array" ? entries("writes") : form.has("writes") ? [[]] : undefined;
  if (form.has("workflow")) return analyseCall(form, phase, summary, context);
  if (form.has("command")) {
    const command = entries("command");
    return {
      step: { form: "command", summary, command, writes: writesOf(declared(), undefined, unisolated) },
      result: COMMAND_RESULT,
    };
  }
  const prompt = templates.lines(form.get("prompt"), { key: "prompt", phase });
  const name = form.string("role");
  const role = name && resolveRole(name, context.library, context.reporter);
  const agent = lowerAgent(form, role);
  const schema = schemaOf(form, context.schemas);
  if (schema) agent.schema = schema.json;
  const step: PromptStep = {
    form: "prompt",
    summary,
    prompt,
    agent,
    writes: writesOf(declared(), agent.tools, unisolated),
  };
  const count = memberOf(form.get("votes"), "count");
  const on = memberOf(form.get("votes"), "on");
  if (count?.kind === "scalar" && on?.kind === "string") step.votes = { count: Number(count.value), on: on.value };
  return { step, role, result: schema?.type ?? (form.has("prompt") ? PROSE : UNKNOWN) };
}

function schemaOf(form: Form, schemas: Schemas) {
  const node = form.get("schema");
  if (node?.kind === "object") return schemas.inPlace(node);
  if (node?.kind === "string" && node.value) return schemas.byName(node);
  return form.has("schema") ? ANY_SCHEMA : undefined;
}

function analyseCall(form: Form, phase: PhaseSymbol, summary: Template, { templates, call }: Context): StepModel {
  const name = form.string("workflow");
  const callee = name?.value ? call(name) : undefined;
  const node = form.get("args");
  const site = { key: "args", phase } as const;
  const reference = node?.kind === "string" ? templates.reference(node, site, "value") : undefined;
  const listed: Value = node?.kind === "object" ? templates.value(node, site) : { kind: "constant", value: {} };
  const args: Value = reference ? { kind: "reference", reference } : listed;
  const step: CallStep = { form: "call", summary, callee: callee?.index ?? 0, args, writes: writesOfCall(callee) };
  return { step, callee, result: callee?.value ?? UNKNOWN };
}
