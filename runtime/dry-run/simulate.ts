// Runs a plan with no model, command, person or write. Dry runs and workflow tests differ only in their script.

import type { Json, JsonObject } from "../../ir/common/json.ts";
import type { FailureCode } from "../../ir/common/vocabulary.ts";
import { validate } from "../../ir/evaluation/validate.ts";
import type { Plan, Step } from "../../ir/plan/plan.ts";
import { type Delivered, linesOf, type Outcome, type Question, type Settled } from "../contracts/job.ts";
import type { Limits } from "../contracts/requests.ts";
import { printAgentId } from "../identity/agent-id.ts";
import type { Effect, EndedJob, Event } from "../interpreter/events.ts";
import { initialState } from "../interpreter/interpret.ts";
import { play } from "../interpreter/play.ts";
import { endingOfJob, itemOf, questionOf, taskAt, withCallers, workOf } from "../interpreter/queries.ts";
import type { Options, State, Task } from "../interpreter/state.ts";
import { invent, type Variation } from "./invent.ts";

/** The outcome of a job, a question or an `apply`. Without one it succeeds with a made-up result. */
export type Script = (state: State, task: Task) => Settled | undefined;

/** The files that a job changed: null if they are not known, and undefined if nothing is said of them. */
export type Changes = (state: State, task: Task, outcome: Outcome) => string[] | null | undefined;

const madeUpChanges: Changes = (_state, task, { status }) => {
  const { form, writes } = task.facts.context.step;
  return status !== "dropped" && form === "prompt" && writes.kind !== "nothing" ? [madeUpFile(task)] : undefined;
};

export function simulate(
  plan: Plan,
  args: JsonObject,
  options: Partial<Limits> & Pick<Options, "optimise">,
  script: Script,
  changes = madeUpChanges,
): State {
  // One phase at a time means the same, and gives each item its index before it starts.
  const start = initialState({
    concurrency: "auto",
    maxAgents: Infinity,
    ...options,
    sequential: true,
    sandbox: true,
    resuming: false,
  });
  return play(plan, start, args, (effect, state) => answer(effect, state, script, changes));
}

function answer(effect: Effect, state: State, script: Script, changes: Changes): Event | undefined {
  const outcomeOf = (index: number): Settled => {
    const task = taskAt(state, index);
    return script(state, task) ?? { status: "completed", result: madeUp(state, task) };
  };
  const ended = ({ task }: { task: number }): EndedJob => {
    const outcome = outcomeOf(task);
    const changed = changes(state, taskAt(state, task), outcome);
    return { task, outcome: { ...outcome, ...(changed === null ? { changesUnknown: true } : changed && { changed }) } };
  };
  switch (effect.type) {
    case "start":
      return { type: "ended", jobs: effect.jobs.map(ended), cost: 0 };
    case "ask": {
      const resultOf = (outcome: Settled) => (outcome.status === "completed" ? outcome.result : REFUSAL);
      return { type: "answered", answers: effect.tasks.map((task) => ({ task, result: resultOf(outcomeOf(task)) })) };
    }
    case "deliver":
      return { type: "delivered", task: effect.task, delivery: deliveryOf(effect, state, script) };
    default:
      return undefined;
  }
}

/** A question cannot be dropped, so an approval is refused instead. */
const REFUSAL = { approved: false, note: "A made-up refusal." };

function deliveryOf(
  { task: index, mode, diff }: Extract<Effect, { type: "deliver" }>,
  state: State,
  script: Script,
): Delivered {
  const task = taskAt(state, index);
  if (mode === "keep") return { status: "kept" };
  const said = workOf(state, index).map((job) => endingOfJob(state, taskAt(state, job))?.outcome.changed);
  const changed = [...new Set(said.flatMap((files) => files ?? []))].sort();
  if (mode !== "apply") {
    const files = said.some(Boolean) ? changed : [madeUpFile(task)];
    if (files.length === 0) return { status: "held", files, diff: "" };
    return { status: "held", files, diff: DIFF + files.join("\n"), branch: `ultra/dry-run/${labelOf(task)}` };
  }
  if (diff === undefined) return { status: "applied", changed };
  const outcome = script(state, task);
  if (outcome?.status === "dropped") return { status: "conflict", message: outcome.problem.message, patch: "" };
  const given = outcome?.result as { files: string[] } | undefined;
  return { status: "applied", changed: given?.files ?? diff.replace(DIFF, "").split("\n") };
}

const DIFF = "made-up diff of ";
const madeUpFile = (task: Task): string => `made-up-file-of-${labelOf(task)}`;
const labelOf = ({ facts }: Task): string => printAgentId(facts.id).replaceAll("/", "-");

export function dropped(code: FailureCode, message: string): Settled & { status: "dropped" } {
  return { status: "dropped", problem: { code, message, retryable: true }, attempts: 1 };
}

/** Whether a script can drop the step's own work, or refuse its approval. */
export function canFail(step: Step): boolean {
  return step.form !== "ask" || step.schema === undefined;
}

/** A result for a job or a question. It names the item and not the voter, so voters agree. */
export function madeUp(state: State, task: Task, variation?: Variation): Json {
  const item = itemOf(state, task);
  const label = labelOf(item);
  // Each round that has not met its `until` calls for something else.
  const tries = withCallers(state, item).find(({ facts }) => facts.context.spec.until)?.facts.index ?? 0;
  const chosen = variation ?? { tries };
  const { step } = task.facts.context;
  switch (step.form) {
    case "prompt":
      return step.agent.schema === undefined ? `made-up answer of ${label}` : invent(step.agent.schema, label, chosen);
    case "command": {
      if (step.schema === undefined)
        return commandResult({
          stdout: (chosen.tries > 0 ? [] : [1, 2]).map((line) => `made-up line ${line} of ${label}\n`).join(""),
        });
      const json = invent(step.schema, label, chosen);
      return commandResult({ stdout: `${JSON.stringify(json)}\n`, json });
    }
    case "ask": {
      const { schema, draft } = questionOf(state, task) as Question;
      if (schema === undefined) return { approved: true, note: null };
      return draft !== undefined && !variation && validate(schema, draft).length === 0
        ? draft
        : invent(schema, label, chosen);
    }
    default:
      return null;
  }
}

/** A command's whole result, from the fields that are given. */
export function commandResult(given: {
  ok?: boolean;
  exitCode?: number;
  stdout?: string;
  stderr?: string;
  lines?: string[];
  json?: Json;
}): JsonObject {
  const {
    exitCode = given.ok === false ? 1 : 0,
    stdout = given.lines?.map((line) => `${line}\n`).join("") ?? "",
    stderr = "",
    json,
  } = given;
  const { lines = linesOf(stdout) } = given;
  return { ok: exitCode === 0, exitCode, stdout, stderr, lines, ...(json !== undefined && { json }) };
}
