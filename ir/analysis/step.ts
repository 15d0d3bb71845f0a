// Types and lowers one step. The phases of a block have been lowered before it.

import { memberOf, stringsOf } from "../../grammar/tree.ts";
import type { PromptStep, Step, Template, Value, Workflow } from "../plan/plan.ts";
import { lowerAgent } from "./agent.ts";
import { passedChoices } from "./choices.ts";
import { effectsOfBlock, writesOf, writesOfCall } from "./effects.ts";
import type { Library, Role } from "./library.ts";
import type { PhaseModel } from "./model.ts";
import type { Outline } from "./outline.ts";
import { lowerResult } from "./results.ts";
import type { Templates } from "./templates.ts";

export interface Context {
  templates: Templates;
  library: Library;
  /** Adds the body of a block to the plan's callees, and gives its index. */
  addBlock(body: Workflow): number;
}

/** `unisolated`: its items may run beside others in one tree, with nothing to keep their writes apart. */
export function analyseStep(
  outline: Outline,
  inner: PhaseModel[],
  unisolated: boolean,
  context: Context,
): { step: Step; roles?: Role[] } {
  const { stepKeys: keys, symbol: phase, schema } = outline;
  const { templates } = context;
  const summary = templates.text(keys.string("summary"), { key: "summary", phase });
  const entries = (key: "command" | "writes") =>
    stringsOf(keys.get(key)).map((entry) => templates.text(entry, { key, phase }));
  // A malformed `writes` has been reported, and must not look like `writes: []`.
  const declared = () =>
    keys.get("writes")?.kind === "array" ? entries("writes") : keys.has("writes") ? [[]] : undefined;
  if (keys.has("workflow")) return { step: lowerCall(outline, summary, templates) };
  if (keys.has("value"))
    return {
      step: { form: "value", summary, value: lowerResult(outline, templates), writes: writesOfCall(undefined) },
    };
  if (keys.has("phases")) {
    const phases = inner.map(({ lowered }) => lowered);
    const callee = context.addBlock({
      name: phase.id,
      block: true,
      params: [],
      phases,
      return: lowerResult(outline, templates),
    });
    return { step: { form: "block", summary, callee, writes: writesOfCall(effectsOfBlock(inner, phase)) } };
  }
  if (keys.has("command")) {
    const command = entries("command");
    return { step: { form: "command", summary, command, writes: writesOf(declared(), undefined, unisolated) } };
  }
  const prompt = templates.lines(keys.get("prompt"), { key: "prompt", phase });
  const { roles, ...choice } = lowerAgent(keys, phase, templates, context.library);
  if (schema) choice.agent.schema = schema.json;
  const writes = writesOf(declared(), choice.agent.tools, unisolated);
  const step: PromptStep = { form: "prompt", summary, prompt, ...choice, writes };
  const count = memberOf(keys.get("votes"), "count");
  const on = memberOf(keys.get("votes"), "on");
  if (count?.kind === "scalar" && on?.kind === "string") step.votes = { count: Number(count.value), on: on.value };
  return { step, roles };
}

function lowerCall({ stepKeys: keys, symbol: phase, callee }: Outline, summary: Template, templates: Templates): Step {
  const node = keys.get("args");
  const position = { key: "args", phase } as const;
  const errors = templates.scope.reporter.errors;
  const reference = node?.kind === "string" ? templates.reference(node, position, "value") : undefined;
  const listed: Value = node?.kind === "object" ? templates.members(node, position) : { kind: "constant", value: {} };
  const args: Value = reference ? { kind: "reference", reference } : listed;
  const passes = callee && errors === templates.scope.reporter.errors && passedChoices(keys, args, callee, templates);
  return {
    form: "call",
    summary,
    callee: callee?.index ?? 0,
    args,
    writes: writesOfCall(callee),
    ...(passes && { passes }),
  };
}
