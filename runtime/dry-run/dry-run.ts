import { sumUsage } from "../contracts/job.ts";
import type { RunRecord } from "../contracts/record.ts";
import type { RunHandle, RunRequest } from "../contracts/requests.ts";
import { agentsOf, boundArguments, checkKnownAgents } from "../driver/preflight.ts";
import { recordOf } from "../report/record.ts";
import { type Fault, Faults } from "./faults.ts";
import { otherCases } from "./other-cases.ts";
import { simulate } from "./simulate.ts";

/** Runs the plan on made-up results. `fail` names work to drop; without it, other ways that it can go are tried too. */
export function startDryRun({ plan, args: given, limits, optimise = true }: RunRequest, fail: Fault[] = []): RunHandle {
  const args = boundArguments(plan, given);
  checkKnownAgents(plan, args, limits.maxAgents);
  agentsOf(plan, args);
  const faults = new Faults(plan, fail);
  const startedAt = Date.now();
  const state = simulate(plan, args, { ...limits, optimise }, faults.script);
  faults.checkAllMet();
  const others = fail.length === 0 ? otherCases(plan, args, state) : undefined;
  const heading = { runId: "dry-run", workflow: plan.name, dryRun: true, startedAt, endedAt: Date.now() };
  const record: RunRecord = {
    ...recordOf(state, { ...heading, usage: sumUsage([]), path: null }, () => undefined),
    otherCases: others,
  };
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
