// Finds and compiles the workflows that a workflow calls.

import type { StringNode } from "../../grammar/tree.ts";
import { LIMITS } from "../common/limits.ts";
import { listed } from "../common/suggest.ts";
import type { Diagnostic } from "../diagnostics/diagnostic.ts";
import type { Reporter } from "../diagnostics/reporter.ts";
import type { Workflow } from "../plan/plan.ts";
import { effectsOfCallee } from "./effects.ts";
import { lengthOf } from "./graph.ts";
import type { Library } from "./library.ts";
import type { Callee, WorkflowModel } from "./model.ts";
import { lowerWorkflow } from "./workflow.ts";

/** Why a saved workflow cannot be called. A cycle or too great a depth is reported at the outermost call. */
type Obstacle = { cycle: string[] } | { tooDeep: true } | { file: string; error: string };

type CompileCallee = (text: string, file: string) => { model: WorkflowModel | undefined; diagnostics: Diagnostic[] };

/** The workflows that one plan calls, each compiled once. */
export class Calls {
  readonly callees: Workflow[] = [];
  readonly #library: Library;
  readonly #compile: CompileCallee;
  readonly #compiled = new Map<string, Callee | Obstacle>();
  readonly #open: { name: string; obstacle?: Obstacle }[] = [];

  constructor(library: Library, compile: CompileCallee) {
    this.#library = library;
    this.#compile = compile;
  }

  call(node: StringNode, caller: string | undefined, reporter: Reporter): Callee | undefined {
    const name = node.value;
    const outcome = this.#find(name) ?? (name === caller ? { cycle: [name, name] } : undefined);
    if (outcome && "workflow" in outcome) return outcome;
    const frame = this.#open.at(-1);
    if (frame && outcome && !("error" in outcome)) frame.obstacle ??= outcome;
    if (outcome) report(outcome, node, reporter);
    else this.#reportUnknown(node, reporter);
    return undefined;
  }

  #find(name: string): Callee | Obstacle | undefined {
    const names = this.#open.map((frame) => frame.name);
    if (names.includes(name)) return { cycle: [...names.slice(names.indexOf(name)), name] };
    const depth = names.length + 1;
    // Whether a call goes too deep depends on where it is made.
    const deepKey = `${depth} ${name}`;
    const key = `0 ${name}`;
    const outcome = this.#compiled.get(key) ?? this.#compiled.get(deepKey) ?? this.#load(name, depth);
    if (!outcome) return undefined;
    this.#compiled.set("tooDeep" in outcome ? deepKey : key, outcome);
    return "height" in outcome && depth + outcome.height > LIMITS.callDepth ? { tooDeep: true } : outcome;
  }

  #load(name: string, depth: number): Callee | Obstacle | undefined {
    const source = this.#library.workflow(name);
    if (!source) return undefined;
    if (source.unreadable) return { file: source.file, error: source.unreadable };
    if (depth > LIMITS.callDepth) return { tooDeep: true };
    this.#open.push({ name });
    const { model, diagnostics } = this.#compile(source.text, source.file);
    const obstacle = this.#open.pop()?.obstacle;
    const error = diagnostics.find(({ severity }) => severity === "error");
    if (error) return obstacle ?? { file: source.file, error: error.message };
    return model && this.#add(model);
  }

  #add(model: WorkflowModel): Callee {
    const { phases, topLevel, parameters } = model;
    const workflow = lowerWorkflow(model);
    return {
      index: this.callees.push(workflow) - 1,
      workflow,
      parameters,
      value: model.typeOfValue(model.return),
      ...effectsOfCallee(topLevel),
      rank: lengthOf(topLevel),
      height: phases.reduce((most, { callee }) => Math.max(most, callee ? callee.height + 1 : 0), 0),
    };
  }

  #reportUnknown(node: StringNode, reporter: Reporter): void {
    const names = this.#library.workflowNames();
    const help = names.length > 0 ? `the saved workflows are ${listed(names)}` : undefined;
    const advice = reporter.suggest(node, names, help);
    reporter.report("unknown-workflow", node, `there is no saved workflow \`${node.value}\``, advice);
  }
}

function report(obstacle: Obstacle, node: StringNode, reporter: Reporter): void {
  if ("cycle" in obstacle) {
    reporter.report("recursive-call", node, `this call never ends: ${obstacle.cycle.join(" → ")}`, {
      help: 'a workflow cannot call itself, directly or through others; for rounds, use a `"repeat"` phase',
    });
  } else if ("tooDeep" in obstacle) {
    reporter.report("limit-exceeded", node, `calls go more than ${LIMITS.callDepth} deep from here`);
  } else {
    reporter.report("broken-workflow", node, `the workflow \`${node.value}\` has an error: ${obstacle.error}`, {
      help: `fix ${obstacle.file} first`,
    });
  }
}
