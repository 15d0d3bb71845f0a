import { addAbortListener } from "node:events";
import type { JsonObject } from "../../ir/common/json.ts";
import type { Plan } from "../../ir/plan/plan.ts";
import type { RunRecord } from "../../runtime/contracts/record.ts";
import { childrenOfParent } from "../../runtime/pi/index.ts";
import {
  type Environment,
  type Limits,
  type ResumeRequest,
  type RunHandle,
  resumeRun,
  startDryRun,
  startRun,
} from "../../runtime/run.ts";
import type { Project } from "../project/project.ts";
import { checkGrant, commandGuard, parentRunner } from "./grant.ts";
import { isPiCommand } from "./shared/command-line.ts";
import { LiveRun } from "./shared/live-run.ts";
import type { Call } from "./shared/session.ts";
import { settingsOf } from "./shared/workflows.ts";

interface Common {
  project: Project;
  plan: Plan;
  /** It gets no more than the parent has, and its commands pass the parent's guards. */
  held: boolean;
  unsandboxed?: boolean;
}

export type Launch = Common &
  ({ args: JsonObject; dryRun?: boolean; limits?: Partial<Limits>; sequential?: boolean } | { resume: ResumeRequest });

export interface Watcher<Result> {
  signal?: AbortSignal;
  started(run: LiveRun): void;
  /** Called before a shutdown goes on, while the session can still be written to. */
  ended(record: RunRecord): Result | Promise<Result>;
}

/** Sees one run through from start to report. Throws a `Refusal` if it cannot begin. */
export async function launch<Result>(call: Call, request: Launch, watcher: Watcher<Result>): Promise<Result> {
  const { work, closing } = call.session;
  const stop = new AbortController();
  const links = [closing.signal, watcher.signal].map(
    (signal) => signal && addAbortListener(signal, () => stop.abort()),
  );
  const task = supervise(call, request, watcher, stop);
  work.add(task);
  // Outside its terminal interface Pi dies at once on Ctrl-C, with no shutdown.
  const interrupt = async () => {
    closing.abort();
    await Promise.allSettled(work);
    process.exit(130);
  };
  if (call.ctx.mode !== "tui" && isPiCommand()) process.once("SIGINT", interrupt);
  try {
    return await task;
  } finally {
    work.delete(task);
    process.off("SIGINT", interrupt);
    for (const link of links) link?.[Symbol.dispose]();
  }
}

async function supervise<Result>(call: Call, request: Launch, watcher: Watcher<Result>, stop: AbortController) {
  const { runs } = call.session;
  const run = new LiveRun(await begin(call, request, stop.signal), stop);
  runs.add(run);
  watcher.started(run);
  const record = await run.handle.done.finally(() => {
    runs.delete(run);
    countUsage(call, run.handle);
  });
  return watcher.ended(record);
}

async function begin(call: Call, request: Launch, stop: AbortSignal): Promise<RunHandle> {
  if (request.held) checkGrant(call, request.plan);
  const environment = {
    ...environmentOf(call, request),
    vetCommand: request.held ? commandGuard(call, stop) : undefined,
  };
  if ("resume" in request) return resumeRun(request.resume, environment);
  const { plan, args, sequential, dryRun } = request;
  const { concurrency, maxAgents, maxCost } = settingsOf(call, request.project);
  const run = { plan, args, sequential, limits: { concurrency, maxAgents, maxCost, ...request.limits } };
  return dryRun ? startDryRun(run) : startRun(run, environment);
}

export function environmentOf(
  call: Call,
  { project, unsandboxed }: Pick<Common, "project" | "unsandboxed">,
): Environment {
  const { session, ctx } = call;
  const settings = settingsOf(call, project);
  const { cwd, store } = project;
  const extensionPaths = parentRunner(call).getExtensionPaths();
  return {
    cwd,
    store,
    retention: settings.retention,
    sandbox: settings.sandbox && !unsandboxed,
    connect: () => childrenOfParent(session.host, { pi: session.pi, ctx, settings, extensionPaths }),
  };
}

/** The only place where children's usage enters Pi's totals. A resume adds only what it spent itself. */
function countUsage({ session }: Call, handle: RunHandle): void {
  for (const [route, { cost, ...tokens }] of handle.spending()) {
    const slash = route.indexOf("/");
    const totalTokens = tokens.input + tokens.output + tokens.cacheRead + tokens.cacheWrite;
    session.pi.appendUsage({
      kind: "ultra",
      provider: route.slice(0, slash),
      model: route.slice(slash + 1),
      usage: { ...tokens, totalTokens, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: cost } },
      note: handle.runId,
    });
  }
}
