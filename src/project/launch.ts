import type { JsonObject } from "../../ir/common/json.ts";
import type { Plan } from "../../ir/plan/plan.ts";
import type { Children } from "../../runtime/contracts/children.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import type { RunRecord } from "../../runtime/contracts/record.ts";
import { type Environment, type Limits, type RunHandle, startDryRun, startRun } from "../../runtime/run.ts";
import { connect } from "./pi.ts";
import type { Project } from "./project.ts";
import { SETTING_RULES } from "./settings.ts";

export interface Control {
  /** Cancels the run. */
  signal?: AbortSignal;
  /** Gets the run as it begins, to watch it, or to steer or abort its agents. */
  onStart?(run: RunHandle): void;
  /** False runs shells and commands with a limited write set outside the sandbox. Default: the setting. */
  sandbox?: boolean;
}

export interface LaunchOptions extends Control, Partial<Limits> {
  args?: JsonObject;
  /** No overlap between phases. */
  sequential?: boolean;
  /** No model, no command and no write: results are made up from the schemas. */
  dryRun?: boolean;
  /** In a dry run, drops these phases' work, or one item of it. */
  fail?: { phase: string; index?: number }[];
}

/** Runs a plan outside Pi, under the project's settings. */
export async function launch(project: Project, plan: Plan, options: LaunchOptions): Promise<RunRecord> {
  const { args = {}, sequential, dryRun, fail } = options;
  if (fail?.length && !dryRun) throw new Refusal("Only a dry run can be told to fail.");
  const { concurrency, maxAgents, maxCost } = project.settings();
  const request = { plan, args, sequential, limits: { concurrency, maxAgents, maxCost, ...limitsIn(options) } };
  options.signal?.throwIfAborted();
  const run = dryRun ? startDryRun(request, fail) : await startRun(request, environmentOf(project, options));
  return supervise(run, options);
}

/** The limits that were given, checked as the settings of the same names are. */
export function limitsIn(options: Partial<Limits>): Partial<Limits> {
  const limits: Partial<Limits> = {};
  for (const name of ["concurrency", "maxAgents", "maxCost"] as const) {
    const value = options[name];
    if (value === undefined) continue;
    const { accepts, takes } = SETTING_RULES[name];
    if (!accepts(value)) throw new Refusal(`${name} must be ${takes}, not ${value}.`);
    limits[name] = value;
  }
  return limits;
}

export function environmentOf(project: Project, { signal, sandbox }: Control): Environment {
  const settings = project.settings();
  return {
    cwd: project.cwd,
    store: project.store,
    retention: settings.retention,
    sandbox: sandbox ?? settings.sandbox,
    connect: async () => unlessAborted(await connect(project), signal),
  };
}

/** Loading Pi takes long enough for a person to change their mind, and then no request should be made. */
async function unlessAborted(children: Children, signal: AbortSignal | undefined): Promise<Children> {
  if (signal?.aborted) await children.dispose();
  signal?.throwIfAborted();
  return children;
}

export async function supervise(run: RunHandle, { signal, onStart }: Control): Promise<RunRecord> {
  const cancel = () => run.cancel();
  signal?.addEventListener("abort", cancel);
  try {
    if (signal?.aborted) cancel();
    onStart?.(run);
    return await run.done;
  } catch (error) {
    // Nobody is left to watch a run whose `onStart` threw, so it must not go on spending.
    cancel();
    throw error;
  } finally {
    signal?.removeEventListener("abort", cancel);
  }
}
