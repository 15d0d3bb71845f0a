// Workflow tests: runs a plan on the answers that a case gives.

import { isJsonObject, type Json, type JsonObject } from "../../ir/common/json.ts";
import { abridged } from "../../ir/common/suggest.ts";
import { FAILURE_CODES, type FailureCode } from "../../ir/common/vocabulary.ts";
import { validate } from "../../ir/evaluation/validate.ts";
import type { JsonSchema, Plan } from "../../ir/plan/plan.ts";
import { schemaOf } from "../../ir/plan/steps.ts";
import { Refusal, type Settled } from "../contracts/job.ts";
import type { RunStatus } from "../contracts/record.ts";
import { agentsOf, boundArguments } from "../driver/preflight.ts";
import { phasePathOf, printAgentId } from "../identity/agent-id.ts";
import { resolvePhasePath } from "../identity/phase-path.ts";
import * as query from "../interpreter/queries.ts";
import { dropsOf } from "../interpreter/recoveries.ts";
import type { State, Task } from "../interpreter/state.ts";
import { statusOf } from "../report/status.ts";
import { checkAnswer } from "../resume/answers.ts";
import { canFail, commandResult, dropped, simulate } from "./simulate.ts";

const TEXT = { type: "string" };
const TEXTS = { type: "array", items: TEXT };
const closed = (properties: JsonObject, required: string[] = []) => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
});
const COMMAND = closed({
  ok: { type: "boolean" },
  exitCode: { type: "integer" },
  stdout: TEXT,
  stderr: TEXT,
  lines: TEXTS,
  json: {},
});
const APPLIED = closed({ files: TEXTS }, ["files"]);
/** Beside its code, a drop may give whatever a workflow can read in `failures`. */
const DROP = closed({
  $drop: { enum: [...FAILURE_CODES] },
  message: TEXT,
  retryable: { type: "boolean" },
  transcriptTail: TEXT,
  attempts: { type: "integer" },
  model: TEXT,
  thinkingLevel: TEXT,
  usage: { type: "object" },
});

export interface CaseScript {
  args?: JsonObject;
  answers?: JsonObject;
  /** The files that work changed, under the same keys as `answers`. */
  changed?: Record<string, string[] | null>;
}

/** Work without an answer gets a made-up one. Throws a `Refusal` for an argument or an answer that does not fit. */
export function runCase(
  plan: Plan,
  script: CaseScript,
): { status: RunStatus; reason?: string; value: Json; report: Json } {
  const args = boundArguments(plan, script.args ?? {});
  agentsOf(plan, args);
  const answers = byWork(plan, script.answers ?? {}, "`answers`");
  const changed = byWork(plan, script.changed ?? {}, "`changed`");
  // All voters run, so that an answer for any of them has its agent.
  const state = simulate(
    plan,
    args,
    { optimise: false },
    (current, task) => {
      const best = answers.find(current, task);
      return best && outcomeOf(current, task, best.key, best.value, best.owner !== task);
    },
    (current, task) => changed.find(current, task)?.value,
  );
  const [needless] = query.itemsWith(state, ({ form }) => form === "value").flatMap(answers.keysOf);
  if (needless !== undefined)
    throw new Refusal(`"${needless}" is a value step, which is evaluated and takes no answer.`);
  answers.checkAllUsed();
  changed.checkAllUsed();
  const { value = null, report = null } = query.topFrame(state).conclusion ?? {};
  return { ...statusOf(state, dropsOf(state)), value, report };
}

/** Looks up what a case gives for a task, or for a call or block around it. The most exact key wins. */
function byWork<T>(plan: Plan, given: Record<string, T>, name: string) {
  const keys = Object.keys(given);
  const byPath = new Map(keys.filter(isPhaseKey).map((key) => [resolvePhasePath(plan, key, name), key]));
  const unused = new Set(keys.filter((key) => !isPhaseKey(key)));
  return {
    keysOf: (task: Task) => keysOf(task, given, byPath),
    find(state: State, task: Task): { key: string; value: T; owner: Task } | undefined {
      const found = query
        .withCallers(state, task)
        .flatMap((owner) => keysOf(owner, given, byPath).map((key) => ({ key, value: given[key] as T, owner })));
      for (const { key } of found) unused.delete(key);
      return found[0];
    },
    checkAllUsed(): void {
      const [stray] = unused;
      if (stray !== undefined) throw new Refusal(`${name} has "${stray}", and no work of this case has that id.`);
    },
  };
}

/** A phase's id never begins with a digit, and an item's position always does. */
const isPhaseKey = (key: string): boolean => !/#|\/\d/.test(key);

/** The keys that name a task, the most exact first. */
function keysOf({ facts: { id } }: Task, given: object, byPath: Map<string, string>): string[] {
  const ids = [id, { ...id, fallback: undefined }, { ...id, fallback: undefined, voter: undefined }].map(printAgentId);
  return [...ids.filter((key) => Object.hasOwn(given, key)), byPath.get(phasePathOf(id)) ?? []].flat();
}

function outcomeOf(state: State, task: Task, key: string, answer: Json, isForCaller: boolean): Settled | undefined {
  const { step } = task.facts.context;
  const checked = (schema: JsonSchema, value: Json): Json => {
    const faults = validate(schema, value);
    if (faults.length > 0)
      throw new Refusal(`The answer for "${key}" does not fit: ${abridged(faults, 3).join("; ")}.`);
    return value;
  };
  if (isJsonObject(answer) && Object.hasOwn(answer, "$drop")) {
    const {
      $drop,
      message = "A failure that the test asked for.",
      retryable = true,
      transcriptTail,
      ...evidence
    } = checked(DROP, answer) as JsonObject;
    if (step.form === "ask" && !isForCaller) throw new Refusal(`"${key}" is a question, which cannot be dropped.`);
    const outcome = dropped($drop as FailureCode, String(message));
    Object.assign(outcome.problem, { retryable, transcriptTail });
    return canFail(step) ? Object.assign(outcome, evidence) : undefined;
  }
  if (isForCaller) throw new Refusal(`"${key}" is a call or a block. Give answers for the phases inside it.`);
  const schema = schemaOf(step);
  if (step.form === "ask") {
    const entry = checkAnswer(state, task, answer);
    if (typeof entry === "string") throw new Refusal(entry);
    return { status: "completed", result: entry.result };
  }
  if (step.form !== "command")
    return { status: "completed", result: checked(step.form === "apply" ? APPLIED : (schema ?? TEXT), answer) };
  const result = commandResult(checked(COMMAND, answer) as JsonObject);
  if (schema !== undefined) result.json = result.ok || result.json ? checked(schema, result.json ?? null) : null;
  return { status: "completed", result };
}
