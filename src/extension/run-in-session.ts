// What a run needs inside Pi: the parent's limits on tools, a clean shutdown, and its usage in Pi's totals.

import type { Plan } from "../../ir/plan/plan.ts";
import { tokensOf } from "../../runtime/contracts/job.ts";
import type { RunRecord } from "../../runtime/contracts/record.ts";
import { isPiCommand } from "../../runtime/pi/command-line.ts";
import { beforeShutdown, childrenOfParent, parentExtensions } from "../../runtime/pi/index.ts";
import type { RunHandle } from "../../runtime/run.ts";
import { type LaunchContext, type LaunchRequest, launch } from "../project/launch.ts";
import type { LiveRun } from "../project/live-run.ts";
import type { Project } from "../project/project.ts";
import { checkGrant, guardsOf } from "./grant.ts";
import { askQuestions } from "./questions.ts";
import { keepSource } from "./save.ts";
import type { Call } from "./shared/session.ts";
import { settingsOf } from "./shared/workflows.ts";

export type SessionRun = LaunchRequest & {
  project: Project;
  plan: Plan;
  /** It gets no more tools than the parent has, and its commands must pass the parent's guards. */
  restricted: boolean;
  unsandboxed?: boolean;
  /** The text of a workflow that is in no file. */
  source?: string;
};

export interface Watcher<Result> {
  signal?: AbortSignal;
  started(run: LiveRun): void;
  /** Called before a shutdown goes on, while the session can still be written to. */
  ended(record: RunRecord): Result | Promise<Result>;
}

/** Resolves with what `ended` gives. Throws a `Refusal` if the run cannot begin. */
export async function runInSession<Result>(call: Call, request: SessionRun, watcher: Watcher<Result>): Promise<Result> {
  const { host, work, closing } = call.session;
  const endRuns = async () => {
    closing.abort("The run was stopped, as Pi's session ended.");
    await Promise.allSettled(work);
  };
  const unsubscribe = beforeShutdown(parentExtensions(host.agent, call.ctx), endRuns);
  const task = supervise(call, request, watcher);
  work.add(task);
  // Outside its terminal interface Pi dies at once on Ctrl-C, with no shutdown.
  const interrupt = () => endRuns().then(() => process.exit(130));
  if (call.ctx.mode !== "tui" && isPiCommand()) process.once("SIGINT", interrupt);
  try {
    return await task;
  } finally {
    work.delete(task);
    unsubscribe();
    process.off("SIGINT", interrupt);
  }
}

async function supervise<Result>(call: Call, request: SessionRun, watcher: Watcher<Result>) {
  const { host, runs, closing } = call.session;
  if (request.restricted) checkGrant(call, request.plan);
  const run = await launch(request, {
    ...contextOf(call, request),
    signal: AbortSignal.any([closing.signal, watcher.signal ?? []].flat()),
    attended: call.ctx.hasUI,
    guard: request.restricted ? (cancelled) => guardsOf(parentExtensions(host.agent, call.ctx), cancelled) : undefined,
  });
  runs.add(run);
  if (request.source && !run.view().dryRun) keepSource(request.project, run.runId, request.source);
  // An RPC client may be a program that dismisses every dialog, and its run must not wait for ever.
  if (call.ctx.hasUI) askQuestions(call, run, call.ctx.mode === "tui" ? undefined : (id) => run.handle.defer(id));
  watcher.started(run);
  const record = await run.done.finally(() => {
    runs.delete(run);
    countUsage(call, run.handle);
  });
  return watcher.ended(record);
}

export function contextOf(
  call: Call,
  { project, unsandboxed }: Pick<SessionRun, "project" | "unsandboxed">,
): LaunchContext {
  const { session, ctx } = call;
  const settings = settingsOf(call, project);
  const connect: LaunchContext["connect"] = (limits) =>
    childrenOfParent(session.host, { live: parentExtensions(session.host.agent, ctx), settings, limits });
  return { project, settings, sandbox: settings.sandbox && !unsandboxed, connect };
}

/** The only place where children's usage enters Pi's totals. A resume adds only what it spent itself. */
function countUsage({ session }: Call, handle: RunHandle): void {
  for (const [route, { cost, ...tokens }] of handle.spending()) {
    const slash = route.indexOf("/");
    const totalTokens = tokensOf(tokens);
    session.pi.appendUsage({
      kind: "ultra",
      provider: route.slice(0, slash),
      model: route.slice(slash + 1),
      usage: { ...tokens, totalTokens, cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0, total: cost } },
      note: handle.runId,
    });
  }
}
