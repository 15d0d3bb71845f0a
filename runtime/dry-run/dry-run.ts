import type { Json } from "../../ir/common/json.ts";
import { type Delivered, type Job, type Outcome, sumUsage } from "../contracts/job.ts";
import type { RunHandle, RunRequest } from "../contracts/requests.ts";
import { agentsOf, boundArguments, checkKnownAgents } from "../driver/preflight.ts";
import { printAgentId } from "../identity/agent-id.ts";
import type { Effect, Event } from "../interpreter/events.ts";
import { initialState } from "../interpreter/interpret.ts";
import { play } from "../interpreter/play.ts";
import { itemOf, taskAt, withCallers } from "../interpreter/queries.ts";
import type { State, Task } from "../interpreter/state.ts";
import { recordOf } from "../report/record.ts";
import { type Fault, Faults } from "./faults.ts";
import { invent } from "./invent.ts";

const APPLIED: Delivered = { status: "applied", changed: [] };
const DROPPED: Outcome = {
  status: "dropped",
  problem: { code: "transport", message: "A made-up failure, as --fail asked.", retryable: true },
  attempts: 1,
};

/** Runs the plan on made-up results, with no model, command or write. `fail` names work to drop. */
export function startDryRun({ plan, args: given, limits }: RunRequest, fail: Fault[] = []): RunHandle {
  const args = boundArguments(plan, given);
  checkKnownAgents(plan, args, limits.maxAgents);
  agentsOf(plan, args);
  const faults = new Faults(plan, fail);
  const startedAt = Date.now();
  // One phase at a time means the same, and gives each item its index before it starts.
  const start = initialState({ ...limits, sequential: true, sandbox: true, resuming: false });
  const state = play(plan, start, args, (effect, current) => answer(effect, current, faults));
  faults.checkAllMet();
  const heading = { runId: "dry-run", workflow: plan.name, dryRun: true, startedAt, endedAt: Date.now() };
  const record = recordOf(state, { ...heading, usage: sumUsage([]), path: null }, () => undefined);
  return {
    runId: record.runId,
    done: Promise.resolve(record),
    view: () => record,
    onChange: () => () => undefined,
    cancel: () => undefined,
    answer: () => "A dry run asks nothing.",
    defer: () => undefined,
    abort: () => false,
    steer: async () => false,
    transcript: () => undefined,
    spending: () => new Map(),
  };
}

function answer(effect: Effect, state: State, faults: Faults): Event | undefined {
  if (effect.type === "deliver")
    return { type: "delivered", task: effect.task, delivery: effect.mode === "keep" ? { status: "kept" } : APPLIED };
  if (effect.type !== "start") return undefined;
  const jobs = effect.jobs.map(({ task, job }) => {
    const item = itemOf(state, taskAt(state, task));
    const label = printAgentId(item.facts.id).replaceAll("/", "-");
    const outcome: Outcome = faults.drops(state, item)
      ? DROPPED
      : { status: "completed", result: madeUp(job, label, triesBefore(state, item)) };
    return { task, outcome };
  });
  return { type: "ended", jobs, cost: 0 };
}

/** How many rounds of the nearest repeat with an `until` have not met it. */
function triesBefore(state: State, item: Task): number {
  return withCallers(state, item).find(({ facts }) => facts.context.spec.until)?.facts.index ?? 0;
}

/** The label names the item and not the voter, so voters agree. */
function madeUp(job: Job, label: string, tries: number): Json {
  switch (job.form) {
    case "prompt":
      return job.agent.schema === undefined ? `made-up answer of ${label}` : invent(job.agent.schema, label, tries);
    case "command": {
      const lines = (tries > 0 ? [] : [1, 2]).map((line) => `made-up line ${line} of ${label}`);
      return { ok: true, exitCode: 0, stdout: lines.map((line) => `${line}\n`).join(""), stderr: "", lines };
    }
  }
}
