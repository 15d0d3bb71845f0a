// Works out what a task is to do: its job or call, where it works, and what it may write.

import { isJsonObject, type JsonObject } from "../../ir/common/json.ts";
import { bindArguments } from "../../ir/evaluation/arguments.ts";
import {
  asText,
  type EntryParts,
  EvaluationError,
  evaluateValue,
  expandEntries,
  render,
  type Scope,
} from "../../ir/evaluation/evaluate.ts";
import type { CallStep, Plan, Step, Template, Workflow } from "../../ir/plan/plan.ts";
import { variesByItem } from "../../ir/plan/references.ts";
import { isCall, isJob } from "../../ir/plan/steps.ts";
import { toPattern } from "../../ir/writes/entries.ts";
import type { WritePattern, WriteSet } from "../../ir/writes/write-set.ts";
import type { Job, Placement } from "../contracts/job.ts";
import { printAgentId } from "../identity/agent-id.ts";
import { treeGroupOf } from "../identity/hashes.ts";
import { scopeOf, tryEvaluate } from "./scope.ts";
import type { FrameFacts, State, Task } from "./state.ts";
import { at } from "./table.ts";

/** Jobs are built when needed and not kept: a hundred thousand prompts may not fit in memory. */
export function jobOf(state: State, task: Task): Job | EvaluationError {
  const { step, spec, frame, priorWritesHash } = task.facts.context;
  const { id, writes, trees, shares } = placementOf(state, task);
  if (!isJob(step)) throw new Error(`${id} is not a job.`);
  const scope = scopeOf(state, frame, task.facts.item.value);
  return tryEvaluate((): Job => {
    const summary = render(step.summary, scope);
    const job = { id, voter: task.facts.id.voter, writes, trees, shares, summary, priorWritesHash };
    switch (step.form) {
      case "command":
        return Object.assign(job, { form: step.form, argv: argvOf(step.command, scope) });
      case "prompt": {
        const prompt = render(step.prompt, scope);
        return Object.assign(job, { form: step.form, prompt, agent: step.agent, writeIsolation: spec.writeIsolation });
      }
    }
  });
}

export function placementOf(state: State, { facts }: Task): Placement {
  const { spec, frame, priorWritesHash } = facts.context;
  const id = printAgentId(facts.id);
  const declared = spec.step.writes;
  const writes = facts.writes ?? (declared.kind === "nothing" ? declared : { kind: "anything" });
  if (spec.isolation) {
    const { treeId = "" } = facts.parent === undefined ? facts : at(state.tasks, facts.parent).facts;
    const tree = { id: treeId, group: treeGroupOf(callerTreeId(state, frame), priorWritesHash) };
    return { id, writes, trees: [...frame.trees, tree], shares: [] };
  }
  const alone = writes.kind === "nothing" || spec.kind === "single" || spec.concurrency === 1;
  if (alone) return { id, writes, trees: frame.trees, shares: frame.shares };
  const group = printAgentId({ caller: facts.id.caller, phase: spec.id });
  const rule = writes.kind === "anything" ? "first-writer" : "declared";
  return { id, writes, trees: frame.trees, shares: [...frame.shares, { group, owner: id, rule }] };
}

export function callerTreeId(state: State, { caller }: FrameFacts): string {
  return (caller !== undefined && at(state.tasks, caller).facts.treeId) || "";
}

/** Renders once what does not depend on the item. A part that cannot be evaluated is left to drop each item. */
export function specialise(step: Step, scope: Scope): Step {
  const fill = (template: Template): Template =>
    template.map((part) => {
      const text = typeof part === "string" || variesByItem(part) ? part : tryEvaluate(() => render([part], scope));
      return text instanceof EvaluationError ? part : text;
    });
  return { ...step, summary: fill(step.summary), ...("prompt" in step && { prompt: fill(step.prompt) }) };
}

export function callOf(plan: Plan, step: CallStep, scope: Scope): { workflow: Workflow; args: JsonObject } {
  const workflow = plan.callees[step.callee];
  const given = evaluateValue(step.args, scope);
  if (!workflow || !isJsonObject(given)) throw new EvaluationError("A call's arguments must be an object.");
  const { args, errors } = bindArguments(workflow.params, given);
  if (errors.length > 0) throw new EvaluationError(`The arguments do not fit "${workflow.name}": ${errors.join(" ")}`);
  return { workflow, args };
}

/** Undefined for a step whose set is the same for every item. */
export function writesOf(plan: Plan, step: Step, scope: Scope, cwd?: string): WriteSet | undefined {
  if (step.writes.kind !== "paths" && step.writes.kind !== "callee") return undefined;
  return { kind: "paths", patterns: patternsOf(plan, step, scope, cwd) };
}

function patternsOf(plan: Plan, step: Step, scope: Scope, cwd?: string): WritePattern[] {
  if (step.writes.kind === "paths") {
    return expandEntries(step.writes.entries, scope).map((entry) => {
      const pattern = toPattern(entry, cwd);
      if ("refused" in pattern) throw new EvaluationError(`An entry of \`writes\` was refused: ${pattern.refused}`);
      return pattern;
    });
  }
  if (!isCall(step) || step.writes.kind !== "callee") return [];
  const { workflow, args } = callOf(plan, step, scope);
  return workflow.phases.flatMap((phase) => {
    // A refused entry drops the callee's own item, if its phase runs at all.
    const patterns = tryEvaluate(() => patternsOf(plan, phase.step, () => args, cwd));
    return patterns instanceof EvaluationError ? [] : patterns;
  });
}

function argvOf(command: Template[], scope: Scope): string[] {
  let operandsOnly = false;
  return expandEntries(command, scope).map((entry) => {
    if (entry.some((part) => typeof part === "object" && part.inserted === null)) {
      throw new EvaluationError(
        "A value for the command is null. Guard the phase with `when`, or put `[]` after a list that may be missing.",
      );
    }
    const text = entry.map(argumentText).join("");
    if (text.includes("\0")) throw new EvaluationError("A value for the command holds a NUL, as no argument can.");
    const first = entry.find((part) => argumentText(part) !== "");
    if (!operandsOnly && typeof first === "object" && text.startsWith("-")) {
      throw new EvaluationError(
        `The inserted value ${JSON.stringify(text)} would be read as an option. Put "--" before it in the command.`,
      );
    }
    operandsOnly ||= text === "--";
    return text;
  });
}

function argumentText(part: EntryParts[number]): string {
  return typeof part === "string" ? part : asText(part.inserted);
}
