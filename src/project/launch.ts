// The one way into the runtime for the command line, Pi and the library: start, dry run, resume and explain.
import { join } from "node:path";
import type { JsonObject } from "../../ir/common/json.ts";
import type { Plan } from "../../ir/plan/plan.ts";
import { Refusal } from "../../runtime/contracts/job.ts";
import type { ResumeExplanation } from "../../runtime/contracts/record.ts";
import { boundArguments, needsOf } from "../../runtime/driver/preflight.ts";
import * as runtime from "../../runtime/run.ts";
import { serveControl } from "./control.ts";
import { LocalRun } from "./live-run.ts";
import { connect } from "./pi.ts";
import type { Project } from "./project.ts";
import { LIMIT_NAMES, type LimitOptions, parseDuration, SETTING_RULES, type Settings } from "./settings.ts";

export interface NewRun extends LimitOptions {
  plan: Plan;
  args?: JsonObject;
  /** No overlap between phases. */
  sequential?: boolean;
  /** Whether agents that only read may reuse earlier runs' answers. Default: as the workflow says. */
  cache?: boolean;
  /** False runs every voter and marks no shared prefix. */
  optimise?: boolean;
  /** No model, no command and no write: results are made up from the schemas. */
  dryRun?: boolean;
  /** In a dry run, drops these phases' work, or one item of it. */
  fail?: { phase: string; index?: number }[];
}

export type LaunchRequest = NewRun | { resume: runtime.ResumeRequest };

/** What differs between a run inside Pi and one outside it. */
export interface LaunchContext {
  project: Project;
  settings: Settings;
  /** Overrides the setting. */
  sandbox?: boolean;
  /** Cancels the run. */
  signal?: AbortSignal;
  /** Someone is there to answer, so the run waits for a question instead of pausing. */
  attended?: boolean;
  connect: runtime.Environment["connect"];
  /** Makes the checks that commands and patches must pass. It gets the signal that aborts when the run is cancelled. */
  guard?(cancelled: AbortSignal): Pick<runtime.Environment, "vetCommand" | "vetWrites">;
}

/** Resolves once the run has begun. Rejects with a `Refusal` if it cannot. */
export async function launch(request: LaunchRequest, context: LaunchContext): Promise<LocalRun> {
  const stop = new AbortController();
  const cancelled = AbortSignal.any([stop.signal, context.signal ?? []].flat());
  const environment = { ...environmentOf(context), attended: context.attended, ...context.guard?.(cancelled) };
  const run = new LocalRun(await begin(request, context, environment), stop, cancelled);
  if ("resume" in request || !request.dryRun) {
    // The run has begun and needs no watcher. One that cannot reach it is told so.
    await serveControl(run, join(context.project.store, run.runId)).catch(() => {});
  }
  return run;
}

async function begin(request: LaunchRequest, context: LaunchContext, environment: runtime.Environment) {
  if ("resume" in request) return runtime.resumeRun(request.resume, environment);
  const { plan, args = {}, sequential, optimise, cache, dryRun, fail } = request;
  if (fail?.length && !dryRun) throw new Refusal("Only a dry run can be told to fail.");
  const limits = { ...limitsIn(context.settings), ...limitsIn(request) };
  const run = { plan, args, sequential, optimise, cache, limits };
  return dryRun ? runtime.startDryRun(run, fail) : runtime.startRun(run, environment);
}

/** Refuses a plan whose models or tools do not exist, as a real run would. It makes no request. */
export async function checkModels(plan: Plan, args: JsonObject, { connect, settings }: LaunchContext): Promise<void> {
  const needs = needsOf(plan, boundArguments(plan, args));
  if (needs.length === 0) return;
  const children = await connect(limitsIn(settings));
  await children.resolve(needs).finally(() => children.dispose());
}

export function explainResume(request: runtime.ResumeRequest, context: LaunchContext): Promise<ResumeExplanation> {
  return runtime.explainResume(request, environmentOf(context));
}

/** The context outside Pi. Loading Pi is slow enough for a person to cancel meanwhile, so the signal is checked after it. */
export function standalone(
  project: Project,
  { signal, sandbox, attended }: Pick<LaunchContext, "signal" | "sandbox" | "attended">,
): LaunchContext {
  signal?.throwIfAborted();
  async function connectUnlessCancelled(limits: runtime.Limits) {
    const children = await connect(project, limits);
    if (signal?.aborted) await children.dispose();
    signal?.throwIfAborted();
    return children;
  }
  return { project, settings: project.settings(), signal, sandbox, attended, connect: connectUnlessCancelled };
}

/** The limits that were given, checked as the settings of the same names are. */
export function limitsIn(options: Settings): runtime.Limits;
export function limitsIn(options: LimitOptions): Partial<runtime.Limits>;
export function limitsIn(options: LimitOptions): Partial<runtime.Limits> {
  const given = LIMIT_NAMES.flatMap((name) => {
    const value = options[name];
    if (value === undefined) return [];
    const { accepts, takes } = SETTING_RULES[name];
    if (!accepts(value)) throw new Refusal(`${name} must be ${takes}, not ${value}.`);
    return [[name, name === "maxWait" ? parseDuration(String(value)) : value]];
  });
  return Object.fromEntries(given);
}

function environmentOf({ project: { cwd, store }, settings, sandbox, connect }: LaunchContext): runtime.Environment {
  return { cwd, store, retention: settings.retention, sandbox: sandbox ?? settings.sandbox, connect };
}
