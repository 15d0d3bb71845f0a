// Works out what a task is to do: its job or call, where it works, and what it may write.

import { isJsonObject, type JsonObject } from "../../ir/common/json.ts";
import { agentFor } from "../../ir/evaluation/agents.ts";
import { bindArguments } from "../../ir/evaluation/arguments.ts";
import {
  blockScope,
  EvaluationError,
  evaluateValue,
  expandEntries,
  render,
  type Scope,
} from "../../ir/evaluation/evaluate.ts";
import type { AskStep, BlockStep, CallStep, Phase, Plan, Step, Text, Workflow } from "../../ir/plan/plan.ts";
import { variesByItem } from "../../ir/plan/references.ts";
import { isCall, isJob } from "../../ir/plan/steps.ts";
import { toPattern } from "../../ir/writes/entries.ts";
import type { WritePattern, WriteSet } from "../../ir/writes/write-set.ts";
import type { Job, Placement, Problem, Question } from "../contracts/job.ts";
import { printAgentId, roundPathOf } from "../identity/agent-id.ts";
import { treeGroupOf } from "../identity/hashes.ts";
import { commandOf, systemText } from "./command.ts";
import { scopeAt, tryEvaluate } from "./scope.ts";
import type { FrameFacts, State, Task } from "./state.ts";

/** Jobs are built when needed and not kept: a hundred thousand prompts may not fit in memory. */
export function jobOf(state: State, task: Task): Job | EvaluationError {
  const { facts } = task;
  const { step, spec, priorWritesHash, shared } = facts.context;
  const { id, writes, trees, shares } = placementOf(task);
  if (!isJob(step)) throw new Error(`${id} is not a job.`);
  const scope = scopeAt(state, facts);
  return tryEvaluate((): Job => {
    const summary = render(step.summary, scope);
    const rounds = roundPathOf(facts.id);
    const cwd = step.cwd && systemText(step.cwd, scope, "`cwd`");
    const job = {
      id,
      voter: facts.id.voter,
      rounds,
      writes,
      trees,
      shares,
      summary,
      priorWritesHash,
      cwd,
      timeout: step.timeout,
    };
    switch (step.form) {
      case "command":
        return Object.assign(job, { form: step.form, ...commandOf(step, scope) });
      case "prompt": {
        const { first } = facts;
        return Object.assign(job, {
          form: step.form,
          prompt: render(step.prompt, scope) + (first ? failureNote(first.ending.outcome.problem, writes) : ""),
          agent: agentFor(step, scope, first !== undefined),
          writeIsolation: spec.writeIsolation,
          cache: step.cache,
          shared: first ? undefined : shared,
        });
      }
    }
  });
}

export function summaryOf(state: State, { facts }: Task): string {
  const summary = tryEvaluate(() => render(facts.context.step.summary, scopeAt(state, facts)));
  return typeof summary === "string" ? summary : printAgentId(facts.id);
}

export function questionOf(state: State, task: Task): Question | EvaluationError {
  const { question, schema, draft } = task.facts.context.step as AskStep;
  const scope = scopeAt(state, task.facts);
  return tryEvaluate(() => ({
    id: printAgentId(task.facts.id),
    summary: summaryOf(state, task),
    text: render(question, scope),
    schema,
    draft: (draft && evaluateValue(draft, scope)) ?? undefined,
  }));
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
    const { treeId = "", resolves } = facts;
    const tree = resolves
      ? { id: treeId, group: treeId, resolves: resolves.tree }
      : { id: treeId, group: treeGroupOf(callerTreeId(frame), priorWritesHash) };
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
