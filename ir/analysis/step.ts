// Types and lowers one step. The phases of a block have been lowered before it.

import { memberOf, stringsOf } from "../../grammar/tree.ts";
import { listed } from "../common/suggest.ts";
import type { PromptStep, Step, Template, Value, Workflow } from "../plan/plan.ts";
import { lowerAgent } from "./agent.ts";
import { passedChoices } from "./choices.ts";
import { effectsOfBlock, onlyReads, writesOf, writesOfCall } from "./effects.ts";
import { lowerCommand, lowerJobKeys } from "./jobs.ts";
import type { Library, Role } from "./library.ts";
import type { PhaseModel } from "./model.ts";
import type { Outline } from "./outline.ts";
import { UNRESOLVED } from "./references.ts";
import { lowerResult } from "./results.ts";
import type { Templates } from "./templates.ts";

export interface Context {
  templates: Templates;
  library: Library;
  /** The workflow's own `cache`. */
  cache: boolean;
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
  const { stepKeys: keys, symbol: phase } = outline;
  const { templates } = context;
  const summary = templates.text(keys.string("summary"), { key: "summary", phase });
  const entries = () => stringsOf(keys.get("writes")).map((entry) => templates.text(entry, { key: "writes", phase }));
  // A malformed `writes` has been reported, and must not look like `writes: []`.
  const declared = () => (keys.get("writes")?.kind === "array" ? entries() : keys.has("writes") ? [[]] : undefined);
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
  if (keys.has("apply")) return { step: lowerApply(outline, summary, templates) };
  if (keys.has("ask")) return { step: lowerAsk(outline, summary, templates) };
  if (keys.has("command") || keys.has("shell")) {
    const command = lowerCommand(outline, templates);
    return { step: { form: "command", summary, ...command, writes: writesOf(declared(), undefined, unisolated) } };
  }
  const { roles, ...work } = lowerPrompt(outline, context);
  return {
    step: {
      form: "prompt",
      summary,
      ...work,
      writes: writesOf(declared(), work.agent.tools, unisolated),
      ...lowerVotes(outline),
    },
    roles,
  };
}

function lowerPrompt(outline: Outline, { templates, library, cache: byDefault }: Context) {
  const { stepKeys: keys, symbol: phase, schema } = outline;
  const prompt = templates.lines(keys.get("prompt"), { key: "prompt", phase });
  const choice = lowerAgent(keys, phase, templates, library);
  if (schema) choice.agent.schema = schema.json;
  const [asked, reads] = [keys.flag("cache"), onlyReads(choice.agent.tools)];
  if (asked && !reads) {
    const others = listed(choice.agent.tools.filter((tool) => !onlyReads([tool])));
    templates.scope.reporter.report("invalid-cache", keys.at("cache"), `a step with ${others} cannot be cached`, {
      help: "an answer is reused only where all that the agent did was to read, with `read`, `grep`, `find` and `ls`",
    });
  }
  const cache = (asked ?? byDefault) && reads;
  return { prompt, ...choice, ...lowerJobKeys(outline, templates), ...(cache && { cache }) };
}

function lowerVotes({ stepKeys: keys }: Outline): Pick<PromptStep, "votes"> {
  const count = memberOf(keys.get("votes"), "count");
  const on = memberOf(keys.get("votes"), "on");
  return count?.kind === "scalar" && on?.kind === "string"
    ? { votes: { count: Number(count.value), on: on.value } }
    : {};
}

function lowerApply({ stepKeys: keys, symbol: phase }: Outline, summary: Template, templates: Templates): Step {
  const node = keys.string("apply");
  const patches = (node && templates.reference(node, { key: "apply", phase }, "value")) || UNRESOLVED;
  const { variants } = templates.typeOf({ kind: "reference", reference: patches });
  const most = Math.max(0, ...variants.map((variant) => (variant.kind === "list" ? variant.max : 1)));
  return { form: "apply", summary, patches, most: Number.isFinite(most) ? most : null, writes: { kind: "anything" } };
}

function lowerAsk({ stepKeys: keys, symbol: phase, schema }: Outline, summary: Template, templates: Templates): Step {
  const question = templates.lines(keys.get("ask"), { key: "ask", phase });
  const node = keys.get("draft");
  const draft = node && templates.value(node, { key: "draft", phase });
  return {
    form: "ask",
    summary,
    question,
    ...(schema && { schema: schema.json }),
    ...(draft && { draft }),
    writes: writesOfCall(undefined),
  };
}

function lowerCall({ stepKeys: keys, symbol: phase, callee }: Outline, summary: Template, templates: Templates): Step {
  const node = keys.get("args");
  const position = { key: "args", phase } as const;
  const errors = templates.scope.reporter.errors;
  const reference = node?.kind === "string" ? templates.reference(node, position, "value") : undefined;
  const written: Value = node?.kind === "object" ? templates.members(node, position) : { kind: "constant", value: {} };
  const args: Value = reference ? { kind: "reference", reference } : written;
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
