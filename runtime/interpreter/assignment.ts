// Works out what a task is to do: its job or call, where it works, and what it may write.

import { isJsonObject, type JsonObject } from "../../ir/common/json.ts";
import { agentFor } from "../../ir/evaluation/agents.ts";
import { bindArguments } from "../../ir/evaluation/arguments.ts";
import {
  asText,
  blockScope,
  type EntryParts,
  EvaluationError,
  evaluateValue,
  expandEntries,
  render,
  type Scope,
} from "../../ir/evaluation/evaluate.ts";
import type { BlockStep, CallStep, Phase, Plan, Step, Template, Text, Workflow } from "../../ir/plan/plan.ts";
import { variesByItem } from "../../ir/plan/references.ts";
import { isCall, isJob } from "../../ir/plan/steps.ts";
import { toPattern } from "../../ir/writes/entries.ts";
import type { WritePattern, WriteSet } from "../../ir/writes/write-set.ts";
import type { Job, Placement, Problem } from "../contracts/job.ts";
import { printAgentId, roundPathOf } from "../identity/agent-id.ts";
import { treeGroupOf } from "../identity/hashes.ts";
import { scopeAt, tryEvaluate } from "./scope.ts";
import type { FrameFacts, State, Task } from "./state.ts";

/** Jobs are built when needed and not kept: a hundred thousand prompts may not fit in memory. */
export function jobOf(state: State, task: Task): Job | EvaluationError {
  const { facts } = task;
  const { step, spec, priorWritesHash } = facts.context;
  const { id, writes, trees, shares } = placementOf(task);
  if (!isJob(step)) throw new Error(`${id} is not a job.`);
  const scope = scopeAt(state, facts);
  return tryEvaluate((): Job => {
    const summary = render(step.summary, scope);
    const job = {
      id,
      voter: facts.id.voter,
      rounds: roundPathOf(facts.id),
      writes,
      trees,
      shares,
      summary,
      priorWritesHash,
    };
    switch (step.form) {
      case "command":
        return Object.assign(job, { form: step.form, argv: argvOf(step.command, scope) });
      case "prompt": {
        const prompt =
          render(step.prompt, scope) + (facts.first ? failureNote(facts.first.ending.outcome.problem, writes) : "");
        const agent = agentFor(step, scope, facts.first !== undefined);
        return Object.assign(job, { form: step.form, prompt, agent, writeIsolation: spec.writeIsolation });
      }
    }
  });
}

/** What a fallback is told. It is part of the work key, so a change to it makes stored runs repeat their fallbacks. */
function failureNote({ code, message }: Problem, writes: WriteSet): string {
  const changes = writes.kind === "nothing" ? "" : "\nAny changes that it made are still in the files.";
  return `\n\nAn earlier attempt at this assignment failed (${code}): ${message}${changes}`;
}

export function placementOf({ facts }: Task): Placement {
  const { spec, frame, priorWritesHash } = facts.context;
  const id = printAgentId(facts.id);
  const declared = spec.step.writes;
  const writes = facts.writes ?? (declared.kind === "nothing" ? declared : { kind: "anything" });
  if (spec.isolation) {
    const tree = { id: facts.treeId ?? "", group: treeGroupOf(callerTreeId(frame), priorWritesHash) };
    return { id, writes, trees: [...frame.trees, tree], shares: [] };
  }
  const alone = writes.kind === "nothing" || spec.kind !== "fanout" || spec.concurrency === 1;
  if (alone) return { id, writes, trees: frame.trees, shares: frame.shares };
  const group = printAgentId({ caller: facts.id.caller, phase: spec.id });
  const rule = writes.kind === "anything" ? "first-writer" : "declared";
  const owner = facts.first ? printAgentId({ ...facts.id, fallback: undefined }) : id;
  return { id, writes, trees: frame.trees, shares: [...frame.shares, { group, owner, rule }] };
}

export function callerTreeId({ call }: FrameFacts): string {
  return call?.treeId ?? "";
}

/** Renders once what does not depend on the item. A part that cannot be evaluated is left to drop each item. */
export function specialise(step: Step, scope: Scope): Step {
  const fill = <Part extends Text[number]>(template: Part[]): (Part | string)[] =>
    template.map((part) => {
      const text = typeof part === "string" || variesByItem(part) ? part : tryEvaluate(() => render([part], scope));
      return text instanceof EvaluationError ? part : text;
    });
  return { ...step, summary: fill(step.summary), ...("prompt" in step && { prompt: fill(step.prompt) }) };
}

export function callOf(plan: Plan, step: CallStep | BlockStep, scope: Scope): { workflow: Workflow; args: JsonObject } {
  const workflow = plan.callees[step.callee] as Workflow;
  if (step.form === "block") return { workflow, args: {} };
  const given = evaluateValue(step.args, scope);
  if (!isJsonObject(given)) throw new EvaluationError("A call's arguments must be an object.");
  const { args, errors } = bindArguments(workflow.params, given);
  if (errors.length > 0) throw new EvaluationError(`The arguments do not fit "${workflow.name}": ${errors.join(" ")}`);
  return { workflow, args };
}

/** Whether the phase's items can leave writes that later work depends on. */
export function mayWrite({ step, isolation }: Phase): boolean {
  return step.writes.kind !== "nothing" || isolation !== undefined || isCall(step);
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
  const inner = workflow.block ? blockScope(scope) : () => args;
  return workflow.phases.flatMap((phase) => {
    // A refused entry drops the callee's own item, if its phase runs at all.
    const patterns = tryEvaluate(() => patternsOf(plan, phase.step, inner, cwd));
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
